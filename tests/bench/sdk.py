"""Building the plugin template against an installed tflpipe."""

import subprocess

from bench.measuring import Bench
from harness import BUILD


def run(bench: Bench) -> None:
    prefix = bench.folder / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True)
    bench.once([prefix / "bin/tflpipe", "new-plugin", "rules"])
    configure = bench.once(["cmake", "-S", "rules", "-B", "rules/build", f"-DCMAKE_PREFIX_PATH={prefix}"])
    build = bench.once(["env", "CCACHE_DISABLE=1", "cmake", "--build", "rules/build"])
    bench.amount("configuring and building the plugin template", configure.wall + build.wall, 10, " s")
