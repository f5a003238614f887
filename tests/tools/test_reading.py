"""Photos, label files and tensors, as people save them."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from armnn_py import DataType, InputError, TensorInfo
from armnn_py.tools.files import write_atomically
from armnn_py.tools.labels import read_labels
from armnn_py.tools.photos import PhotoOptions, read_photo
from armnn_py.tools.tensor_files import read_tensor, tensor_file_content

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), dtype=np.uint8)
BYTES = TensorInfo((1, 4, 6, 3), DataType.QAsymmU8, 1 / 128, 128)
STEPS = TensorInfo((2, 2), DataType.QAsymmS8, 0.5, 1)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.txt", **options):
        path = tmp_path / name
        path.write_bytes(content) if isinstance(content, bytes) else Image.fromarray(content).save(
            path, **options
        )
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        b"cat\ndog, wolf\nbird",
        b"\xef\xbb\xbfcat\r\ndog, wolf\r\nbird\r\n\r\n",
        b"\ncat \r\rdog, wolf\r\r\tbird\r",
        b"0 cat\n\n1  dog, wolf\n2\tbird\n",
        b"2: bird\n0: cat\n1: dog, wolf\n",
        b"1. cat\n2. dog, wolf\n3. bird\n",
        b'0,cat\n1,"dog, wolf"\n2,bird\n',
        b"background\ncat\ndog, wolf\nbird\n",
        b"0 background\n1 cat\n2 dog, wolf\n3 bird\n",
    ],
)
def test_label_files(saved, content):
    assert read_labels(saved(content), 3).names == {0: "cat", 1: "dog, wolf", 2: "bird"}


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (b"20 km/h\n30 km/h\n50 km/h", ["20 km/h", "30 km/h", "50 km/h"]),
        (b"7\n8\n9", ["7", "8", "9"]),
        (b"cat\n\nbird", ["cat", "class 1", "bird"]),
        (b"0 cat\n2 bird", ["cat", "class 1", "bird"]),
    ],
)
def test_the_number_of_classes_settles_what_a_line_means(saved, content, names):
    labels = read_labels(saved(content), 3)
    assert [labels[number] for number in range(3)] == names


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"cat\ndog", "has 2 labels, but the model has 3"),
        (b"name\ncat\ndog\nbird", "has 4 labels"),
        (b"0 cat\n1 dog\n1 bird", "same class number"),
        (b"\n \n", "no labels"),
        ("cat\ndog\nbird".encode("utf-16"), "UTF-8"),
    ],
)
def test_label_files_that_do_not_fit(saved, content, message):
    with pytest.raises(InputError, match=f"file.txt.*{message}"):
        read_labels(saved(content), 3)


def test_a_photo_is_turned_as_its_camera_says(saved):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = read_photo(saved(np.rot90(PIXELS), "sideways.png", exif=exif), BYTES)
    assert np.array_equal(photo.array[0], PIXELS)
    assert photo.steps[0] == "turned upright"


def test_grey_deep_and_transparent_photos(saved):
    grey = PIXELS[..., 0]
    for stored in (grey, grey.astype(np.uint16) * 257):
        assert np.array_equal(read_photo(saved(stored, "grey.png"), BYTES).array[0], np.dstack([grey] * 3))
    alpha = np.full((4, 6), 255, np.uint8)
    alpha[0] = 0
    array = read_photo(saved(np.dstack([PIXELS, alpha]), "alpha.png"), BYTES).array[0]
    assert (array[0] == 255).all() and np.array_equal(array[1:], PIXELS[1:])


def test_a_photo_is_laid_out_and_scaled_for_its_input(saved):
    path = saved(PIXELS, "photo.png")
    planar = TensorInfo((None, 3, None, None), DataType.Float32)
    options = PhotoOptions(mean=(1, 2, 3), deviation=(2,), bgr=True)
    expected = (PIXELS[..., ::-1] - np.float32([1, 2, 3])).transpose(2, 0, 1)[None] / 2
    assert np.array_equal(read_photo(path, planar, options).array, expected)
    signed = TensorInfo((1, 4, 6, 3), DataType.QAsymmS8, 1 / 255, -128)
    for options in (PhotoOptions(), PhotoOptions(deviation=(255,))):
        assert np.array_equal(read_photo(path, signed, options).array[0], PIXELS.astype(int) - 128)
    square = BYTES.with_shape((1, 4, 4, 3))
    assert np.array_equal(read_photo(path, square, PhotoOptions(crop=True)).array[0], PIXELS[:, 1:5])
    assert read_photo(path, BYTES.with_shape((1, 28, 28))).array.shape == (1, 28, 28)


def test_photos_that_cannot_be_used(saved):
    with pytest.raises(InputError, match=r"broken\.jpg"):
        read_photo(saved(b"not a photo", "broken.jpg"), BYTES)
    with pytest.raises(InputError, match=r"\(1, 640\) is not that of one image"):
        read_photo(saved(PIXELS, "photo.png"), BYTES.with_shape((1, 640)))


@pytest.mark.parametrize(
    "content",
    [
        b"1 -2\n3 4",
        b"\xef\xbb\xbf1,-2\r\n3,4\r\n",
        b"1; -2; 3; 4;",
        b"[[1, -2],\n [3, 4]]",
        b"1.0\t-2e0\t+3\t4.",
    ],
)
def test_text_tensors(saved, content):
    array = read_tensor(saved(content), STEPS.with_shape((None, 2)))
    assert array.dtype == np.int8 and array.tolist() == [[1, -2], [3, 4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1 2 3", "has 3 numbers, but shape .* takes 4"),
        (b"1 2\n3 x", "line 2: 'x' is not a number"),
        (b"1 2 3 128", "128 does not fit int8"),
        (b"1 2 3 0.5", "0.5 does not fit int8.*--quantize-input"),
        (b"1,5 2,5", "comma inside a number"),
        (b'"1,005",2,3', "comma inside a number"),
        (b"1,,2,3,4", "lacks a value"),
    ],
)
def test_text_tensors_that_do_not_fit(saved, content, message):
    with pytest.raises(InputError, match=f"file.txt.*{message}"):
        read_tensor(saved(content), STEPS)


def test_real_values_are_quantized_only_on_request(saved):
    path = saved(tensor_file_content(np.float32([[0.25, -1], [3, 1000]]), ".npy"), "real.npy")
    assert read_tensor(path, STEPS, real=True).tolist() == [[2, -1], [7, 127]]
    with pytest.raises(InputError, match=r"holds float32\(2, 2\), expected int8"):
        read_tensor(path, STEPS)


@pytest.mark.parametrize(
    "array", [np.float32([1 / 3, 1e-30]), np.int64([2**63 - 1, -1]), np.array([True, False])]
)
def test_saved_text_reads_back_exactly(saved, array):
    info = TensorInfo((2,), DataType.from_dtype(array.dtype))
    assert np.array_equal(read_tensor(saved(tensor_file_content(array, ".txt")), info), array)


def test_a_failed_write_leaves_the_old_file(saved, monkeypatch):
    path = saved(b"old")

    def fill_the_disk(scratch, content):
        scratch.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="No space"):
        write_atomically(path, b"new")
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]
