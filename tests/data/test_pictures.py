"""A folder's pictures are read upright and whole, or refused by name. Pillow writes them, and is the judge."""

import numpy as np
import pytest
from data.feeding import RAW, assert_fed, folder_of, model, pixels, refusal
from harness import run_tflpipe
from PIL import Image

PHOTO = Image.fromarray(pixels(3, 4, 3)).resize((32, 24), Image.Resampling.BICUBIC)
INPUT = "f32[1,24,32,3]"
FORMATS = {
    "a.JPG": {},
    "progressive.jpeg": {"progressive": True},
    "a.png": {},
    "a.webp": {},
    "lossless.webp": {"lossless": True},
    "a.tif": {},
    "lzw.TIFF": {"compression": "tiff_lzw"},
    "a.bmp": {},
    "a.gif": {},
    "a.ppm": {},
    "no extension": {"format": "JPEG"},
    "really a png.jpg": {"format": "PNG"},
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_read_whole_or_refused(tmp_path, name):
    folder = folder_of(tmp_path, PHOTO, name, **FORMATS[name])
    assert_fed(tmp_path, INPUT, folder, Image.open(folder / name).convert("RGB"), *RAW, within=1.5)

    contents = (folder / name).read_bytes()
    (folder / name).write_bytes(contents[:-30])
    assert f"{name}: it is cut short" in refusal(tmp_path, INPUT, folder, *RAW)


@pytest.mark.parametrize(("mode", "name"), [("L", "a.pgm"), ("P", "a.png"), ("CMYK", "a.jpg"), ("RGBA", "a.png")])
@pytest.mark.parametrize(("wanted", "channels"), [("RGB", 3), ("L", 1)])
def test_colours_are_converted_and_pictures_resized(tmp_path, mode, name, wanted, channels):
    folder = folder_of(tmp_path, PHOTO.convert(mode), name)
    expected = Image.open(folder / name).convert(wanted).resize((7, 9), Image.Resampling.BILINEAR)
    assert_fed(tmp_path, f"f32[1,9,7,{channels}]", folder, expected, *RAW, within=1.5)


# What EXIF 2.3 says to do with the stored rows.
UPRIGHT = {
    1: lambda rows: rows,
    2: np.fliplr,
    3: lambda rows: np.rot90(rows, 2),
    4: np.flipud,
    5: lambda rows: rows.swapaxes(0, 1),
    6: lambda rows: np.rot90(rows, -1),
    7: lambda rows: np.rot90(rows.swapaxes(0, 1), 2),
    8: np.rot90,
}


@pytest.mark.parametrize(
    ("name", "orientation"), [*(("a.jpg", number) for number in UPRIGHT), ("a.png", 6), ("a.webp", 8), ("a.tif", 5)]
)
def test_exif_orientation_is_applied(tmp_path, name, orientation):
    expected = UPRIGHT[orientation](np.array(Image.open(folder_of(tmp_path, PHOTO, name) / name)))
    exif = Image.Exif()
    exif[274] = orientation
    folder = folder_of(
        tmp_path, PHOTO, name, **({"tiffinfo": {274: orientation}} if name == "a.tif" else {"exif": exif})
    )
    assert_fed(tmp_path, f"f32{[1, *expected.shape]}", folder, expected, *RAW, within=1.5)


def test_a_jpeg_may_be_padded_but_not_incomplete(tmp_path):
    path = folder_of(tmp_path, PHOTO, "a.jpg") / "a.jpg"
    whole, expected = path.read_bytes(), np.array(Image.open(path))
    padded = whole.replace(b"\xff\xdb", b"pad\xff\xdb", 1)
    path.write_bytes(padded + b"a camera's trailer")
    assert_fed(tmp_path, INPUT, path.parent, expected, *RAW, within=1.5)
    for damaged in (padded[:-60], whole[:-60] + b"\xff\xd9", whole[:-60] + bytes(60), b""):
        path.write_bytes(damaged)
        assert "a.jpg: it is cut short" in refusal(tmp_path, INPUT, path.parent, *RAW)


@pytest.mark.parametrize("name", ["a.gif", "a.tif", "a.png", "a.webp"])
def test_a_file_of_several_frames_is_refused(tmp_path, name):
    folder = folder_of(tmp_path, PHOTO, name, save_all=True, append_images=[PHOTO.rotate(90)])
    assert f"{name}: it holds several frames" in refusal(tmp_path, INPUT, folder, *RAW)


@pytest.mark.parametrize(
    ("name", "contents"), [("b.HEIC", b"?"), ("b", b"\0\0\0\x18ftypavif"), ("b.npy", b"?"), ("b.nef", b"II*\0")]
)
def test_samples_of_another_kind_are_refused(tmp_path, name, contents):
    folder = folder_of(tmp_path, PHOTO)
    (folder / name).write_bytes(contents)
    assert f"cannot read {folder / name}" in refusal(tmp_path, INPUT, folder, *RAW)


def test_links_are_followed_and_notes_are_left_out(tmp_path):
    folder = folder_of(tmp_path, np.zeros((2, 2, 3), np.uint8))
    (folder / "labels.txt").write_text("BMW, a make of car\n")
    (folder / "loop").symlink_to(folder)
    unchanged = model(tmp_path, "a", "%x = input f32[1,2,2,3]\n%y = mul %x, 1.0\noutput %y\n")
    dimmed = model(tmp_path, "b", "%x = input f32[1,2,2,3]\n%y = minimum %x, 9.0\noutput %y\n")
    run_tflpipe("diff", unchanged, dimmed, "--input", folder, *RAW)

    (tmp_path / "elsewhere").mkdir()
    (folder / "bright").symlink_to(folder_of(tmp_path / "elsewhere", PHOTO))
    run_tflpipe("diff", unchanged, dimmed, "--input", folder, *RAW, status=4)

    (folder / "unmounted").symlink_to(tmp_path / "absent")
    assert "unmounted leads nowhere" in refusal(tmp_path, INPUT, folder, *RAW)
