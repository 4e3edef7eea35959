"""A pipeline that runs other programs and makes several files works from a watched folder."""

import json

from daemon.rig import model


def test_the_pipeline_c(rig):
    rig.start({"pipeline": "c", "set": {"cpu": "cortex-m4"}})
    rig.write("in/key word.tflite", model(1, elements=16))
    rig.wait_for_state("key word.tflite", "ok")
    assert "int key_word_invoke(void* arena);" in (rig.output / "key word.h").read_text()
    assert "int key_word_invoke(void* memory) {" in (rig.output / "key word.c").read_text()
    [product] = json.loads((rig.output / "key word.report.json").read_text())["verification"]["products"]
    assert product["status"] == "passed"
