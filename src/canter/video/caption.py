"""The words on the picture."""

from collections.abc import Iterable, Iterator

from PIL import Image, ImageDraw, ImageFont

from canter.video.camera import WIDTH

INK, PAPER = (255, 255, 255, 255), (28, 40, 62, 225)
TEXT_SIZE, MARGIN, LABEL_HEIGHT, PADDING = 18, 12, 30, 12  # pixels
OVERSAMPLING = 3  # Pillow does not smooth the edges of shapes


def captioned(
    pictures: Iterable[Image.Image], iteration: int, episode_return: float
) -> Iterator[Image.Image]:
    left, right = _label(f"iteration {iteration:,}"), _label(f"return {_rounded(episode_return)}")
    for picture in pictures:
        picture.paste(left, (MARGIN, MARGIN), left)
        picture.paste(right, (WIDTH - MARGIN - right.width, MARGIN), right)
        yield picture


def _rounded(number: float) -> str:
    if abs(number) >= 1e9:
        return f"{number:.2e}"
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:z.1f}"


def _label(text: str) -> Image.Image:
    # The font inside Pillow, because it is the only one that every machine has.
    font = ImageFont.load_default(TEXT_SIZE * OVERSAMPLING)
    width = round(font.getlength(text)) + 2 * PADDING * OVERSAMPLING
    height = LABEL_HEIGHT * OVERSAMPLING
    label = Image.new("RGBA", (width, height))
    pen = ImageDraw.Draw(label)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), radius=height // 2, fill=PAPER)
    pen.text((width / 2, height / 2), text, font=font, fill=INK, anchor="mm", stroke_width=0.5)
    return label.reduce(OVERSAMPLING)
