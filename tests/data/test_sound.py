"""Sound is mixed down, resampled and cut into frames."""

import ctypes
import wave

import numpy as np
import pytest
from data.feeding import complaint, described, echo, model, tensors
from harness import run_tflpipe

PCM = np.random.default_rng(0).integers(-30000, 30000, (1000, 2), np.int16)
MONO = PCM.mean(axis=1) / 32768


def write_wav(path, values, rate=16000):
    with wave.open(str(path), "wb") as file:
        file.setparams((values.size // len(values), 2, rate, 0, "NONE", ""))
        file.writeframes(values.astype("<i2").tobytes())
    return path


def write_flac(path, values):
    library = ctypes.CDLL("libsndfile.so.1")
    library.sf_open.restype = ctypes.c_void_p
    write_mode, flac_of_16_bits = 0x20, 0x170002
    info = (ctypes.c_int * 8)(0, 0, 16000, values.shape[1], flac_of_16_bits)
    file = ctypes.c_void_p(library.sf_open(bytes(path), write_mode, info))
    library.sf_writef_short(file, values.tobytes(), ctypes.c_int64(len(values)))
    library.sf_close(file)
    return path


def tone(hertz, rate):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate // 4) / rate)


@pytest.mark.parametrize(("write", "name"), [(write_wav, "a.WAV"), (write_flac, "a.flac")])
def test_a_recording_is_read_whole_or_refused(tmp_path, write, name):
    path = write(tmp_path / name, PCM)
    np.testing.assert_array_equal(tensors(tmp_path, "f32[1,300]", path)["input_0"], MONO[:900].reshape(3, 300))
    path.write_bytes(path.read_bytes()[:-400])
    assert f"{name}: it is cut short" in complaint(tmp_path, "f32[1,300]", path)


def test_frames_follow_by_the_hop_within_each_file(tmp_path):
    (tmp_path / "clips").mkdir()
    write_wav(tmp_path / "clips/10.wav", PCM[:50])
    write_wav(tmp_path / "clips/9.wav", PCM)
    made = tensors(tmp_path, "f32[400]", tmp_path / "clips", "--prepare", "hop=250")["input_0"]
    np.testing.assert_array_equal(made, [MONO[:400], MONO[250:650], MONO[500:900], np.pad(MONO[:50], (0, 350))])


def test_resampling_keeps_what_the_new_rate_can_hold(tmp_path):
    path = write_wav(tmp_path / "a.wav", 32768 * (tone(1000, 44100) + tone(12000, 44100)), 44100)
    assert "such as rate=16000" in complaint(tmp_path, "f32[1,4000]", path)
    audio = {"content_properties_type": "AudioProperties", "content_properties": {"sample_rate": 16000}}
    stated = described(tmp_path, echo("f32[1,4000]"), [{"content": audio}], [{}])
    for made in (tensors(tmp_path, "f32[1,4000]", path, "--prepare", "rate=16000"), tensors(tmp_path, stated, path)):
        np.testing.assert_allclose(made["input_0"][0, 200:-200], tone(1000, 16000)[200:-200], atol=2e-4)


def test_the_input_decides_length_and_units(tmp_path):
    path = write_wav(tmp_path / "a.wav", PCM[:, 0])
    np.testing.assert_array_equal(tensors(tmp_path, "i16[1,1000,1]", path)["input_0"].ravel(), PCM[:, 0])
    np.testing.assert_array_equal(tensors(tmp_path, "f32[?]", path, "--prepare", "pcm")["input_0"], PCM[:, 0])
    assert tensors(tmp_path, "f32[1,?]", path, "--prepare", "frame=100")["input_0"].shape == (10, 100)
    assert "not one channel of sound" in complaint(tmp_path, "f32[1,49,10]", path)
    assert "already read from -1 to 1" in complaint(tmp_path, "f32[1,100]", path, "--std", "32768")


def test_a_streaming_model_gets_its_frames_in_order(tmp_path):
    text = "%x = input f32[1,10]\n%old = input f32[1,10]\n%new = add %x, %old\n%y = neg %new\noutput %y, %new\n"
    source, path = model(tmp_path, "m", text), write_wav(tmp_path / "a.wav", PCM)
    made = tensors(tmp_path, source, path, "--state", "new=old")
    np.testing.assert_allclose(made["input_1"][1:], MONO.reshape(100, 10).cumsum(axis=0)[:-1], atol=1e-5)
    settings = ["--set", f"calibration={path}", "--set", "state=[new=old]"]
    run_tflpipe("run", "int16x8", source, "-o", tmp_path / "q.tflite", *settings)
