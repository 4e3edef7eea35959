"""The case that a failed verification saves reaches the output folder, though no model does."""

from harness import plugin_folder, run_tflpipe


def test_the_case_of_a_wrong_pass_is_published_and_named(rig):
    plugins = plugin_folder("rare")
    rig.write("m.tfltext", "%x = input f32[8]\n%y = relu %x\noutput %y\n")
    run_tflpipe("run", "copy", "m.tfltext", "-o", "in/m.tflite", cwd=rig.root)
    rig.write("wrong.yaml", "steps: [relu-to-50]\n")
    rig.start({"pipeline": "wrong.yaml", "plugin_path": str(plugins)})
    assert "m.failure.case" in rig.wait_for_state("m.tflite", "failed")["error"]
    assert rig.products() == ["m.failure.case", "m.report.json"]
    run_tflpipe("test", rig.output / "m.failure.case", "--plugin-path", plugins, status=4)
