"""Works on the frames that games.sh replays.

frames.py compare REFERENCE FOLDER
    says how a folder of frames differs, and fails if it does
frames.py pair FOLDER CAPTION FOLDER CAPTION OUT.png
    puts the last frames of two folders side by side
"""

import sys
from functools import reduce
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw, ImageFont

# A pixel differs if a channel is further than this from the reference's, of 255. Decoders of S3TC and
# RGTC may round differently, and the games' lighting multiplies that.
CHANNEL_TOLERANCE = 8
# A frame differs if more pixels do than this. Up to three do, in OpenArena's mirror and wireframes.
PIXEL_TOLERANCE = 10


def load(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def differing_pixels(want: Image.Image, got: Image.Image) -> Image.Image:
    """A mask that is white where the pixels differ."""
    furthest = reduce(ImageChops.lighter, ImageChops.difference(want, got).split())
    return furthest.point(lambda distance: 255 * (distance > CHANNEL_TOLERANCE))


def shows_a_scene(frame: Path) -> bool:
    return load(frame).getcolors(maxcolors=1000) is None


def compare(reference: Path, folder: Path) -> bool:
    """Prints a verdict, and leaves a mask beside each frame in which any pixel differs."""
    frames = sorted(reference.glob("*.png"))
    if sum(map(shows_a_scene, frames)) < 3:
        print(f"the frames in {reference} show no scene")
        return False
    worst = 0
    for frame in frames:
        drawn = folder / frame.name
        if not drawn.exists():
            print(f"the frame {frame.name} is missing")
            return False
        mask = differing_pixels(load(frame), load(drawn))
        if count := mask.histogram()[255]:
            mask.save(drawn.with_suffix(".differs.png"))
            worst = max(worst, count)
    print(f"{len(frames)} frames, in which up to {worst} pixels differ")
    return worst <= PIXEL_TOLERANCE


def pair(folders: dict[str, Path], out: Path) -> None:
    frames = {caption: load(max(folder.glob("*.png"))) for caption, folder in folders.items()}
    width, height = max(frame.size for frame in frames.values())
    gap, top = 8, 26
    picture = Image.new("RGB", (2 * width + gap, top + height))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(16)
    for left, (caption, frame) in zip((0, width + gap), frames.items(), strict=True):
        picture.paste(frame, (left, top))
        draw.text((left + width / 2, top / 2), caption, font=font, anchor="mm")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(out, optimize=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["compare", reference, folder]:
            sys.exit(not compare(Path(reference), Path(folder)))
        case ["pair", left, left_caption, right, right_caption, out]:
            pair({left_caption: Path(left), right_caption: Path(right)}, Path(out))
        case _:
            sys.exit(__doc__)
