"""Forms of the web app, as a browser would read and send them."""

import io
import re
import zipfile
from html.parser import HTMLParser

from django.core.files.uploadedfile import SimpleUploadedFile


class Form(HTMLParser):
    """What a browser would send."""

    def __init__(self, page):
        super().__init__()
        self.values = {}
        self.feed(page.text.partition('id="order"')[2].partition("</form>")[0])

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag in ("input", "select"):
            self.name = attributes["name"]
            self.values[self.name] = attributes.get("value", "")
        elif tag == "option" and "selected" in attributes:
            self.values[self.name] = attributes["value"]


def errors(page):
    return dict(re.findall(r'id="id_([\w.]+)_error"[^>]*>([^<]+)', page.text))


def zipped(files, name="my run.ZIP"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return SimpleUploadedFile(name, buffer.getvalue())
