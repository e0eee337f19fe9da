"""Configures lit. Run it with -Dbin=FOLDER, the folder of lathe's programs."""

import os

from lit.formats import ShTest

config, lit_config = globals()["config"], globals()["lit_config"]
programs = os.path.abspath(lit_config.params["bin"])
config.name = "lathe"
config.test_format = ShTest(execute_external=True)
config.suffixes = [".ll", ".test"]
config.test_exec_root = os.path.join(programs, "..", "lit")
config.environment["PATH"] = os.pathsep.join(
    [programs, "/usr/lib/llvm-22/bin", os.environ["PATH"]]
)
config.environment |= {name: os.environ[name] for name in ("HOME", "CARGO_HOME", "RUSTUP_HOME") if name in os.environ}
config.environment |= {name: value for name, value in os.environ.items() if name.startswith("WINE")}
config.substitutions += [
    ("%plugin", "clang-22 -fpass-plugin=" + os.path.join(programs, "..", "lib", "lathe-clang.so")),
    # lathe-cc does not know this program for the plugin's clang, and so runs its jobs one by one.
    ("%stepwise", f"env LATHE_CLANG={os.path.dirname(__file__)}/wrappers/other-clang lathe-cc"),
    ("%lathe", "lathe -verify-machineinstrs"),
    ("%fails", "bash " + os.path.join(os.path.dirname(__file__), "fails.sh")),
]
