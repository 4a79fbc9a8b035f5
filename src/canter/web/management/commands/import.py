from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from canter.errors import InputError
from canter.web import imports
from canter.web.management import user_named


class Command(BaseCommand):
    help = "Copy run folders into an account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the account")
        parser.add_argument("runs", nargs="+", type=Path, metavar="RUN")

    def handle(self, name: str, runs: list[Path], **_: Any) -> None:
        owner, failed = user_named(name), 0
        for path in runs:
            try:
                self.stdout.write(f"{path}: {imports.from_folder(owner, path).get_absolute_url()}")
            except InputError as error:
                self.stderr.write(f"{path}: {error}")
                failed += 1
        if failed:
            raise InputError(f"{failed} of {len(runs)} runs were not imported.")
