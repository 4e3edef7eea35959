"""The rewrite driver, under rewrites that misbehave."""

from harness import plugin_folder, run_report

SINE = "%x = input f32[4]\n%e = exp %x\n%y = sin %e\noutput %y\n"
# No kernel draws random numbers, so a lossy change beside them cannot be measured.
ACCEPT = ("--set", "verify.require=partial")


def run(tmp_path, name, text=SINE, status=0):
    model = tmp_path / "model.tfltext"
    model.write_text(text)
    plugins = plugin_folder("driver")
    return run_report("--pass", name, model, "--plugin-path", plugins, "-o", tmp_path / "out", *ACCEPT, status=status)


def test_rewrites_that_never_settle_are_named(tmp_path):
    error = run(tmp_path, "restless", status=1)["error"]
    assert "never settles" in error
    assert "cos-to-sin, sin-to-cos" in error
    assert "exp-to-abs" not in error


def test_what_a_declining_rewrite_built_is_removed(tmp_path):
    report = run(tmp_path, "hesitant")
    assert report["after"]["ops"] == 2
    assert report["steps"][0]["changes"] == 0


def test_an_exception_names_the_rewrite_and_the_operator(tmp_path):
    assert "rewrite 'stumble' at SIN 'y': no such entry" in run(tmp_path, "throwing", status=1)["error"]


def test_unused_operators_go_unless_they_have_effects(tmp_path):
    text = """
        %x = input f32[4]
        %r = random_uniform [4] : f32[4]
        %a = add %x, %r
        %e = exp %a
        %s = sin %e
        %y = tanh %s
        output %y
    """
    assert run(tmp_path, "shortcut", text)["after"]["ops"] == 2
