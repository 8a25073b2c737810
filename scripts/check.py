"""The checks beyond the tests. Run them on Linux, with `python scripts/run.py check [names]`."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

from environment import BUILD, PROJECT, ROOT, Environment, run_checks, temporary_folder

HERE = Environment()
CPP = ROOT / "cpp"
RUNTIMES = re.compile(r"ld-linux|lib(c|m|dl|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi)\.so")

# A folder of cpp/ may include its own headers and those of a lower level.
LEVELS = {
    "base": 0,
    "kernels": 1,
    "linalg": 2,
    "network": 3,
    "optimize": 3,
    "training": 4,
    "bindings": 5,
}


def cpp_files():
    return sorted([*CPP.rglob("*.[ch]pp"), *(ROOT / "tests").rglob("*.[ch]pp")])


def install_tools():
    HERE.install(*PROJECT["dependency-groups"]["check"])


def style():
    """ruff and clang-format"""
    install_tools()
    HERE.run("ruff", "check")
    HERE.run("ruff", "format", "--check")
    HERE.run("clang-format", "--dry-run", "--Werror", *cpp_files())


def types():
    """strict mypy"""
    install_tools()
    HERE.run("mypy")


def docs():
    """docs/api.md agrees with the docstrings"""
    HERE.run("python", "scripts/api_reference.py", "--check")


def imports():
    """Python imports point one way"""
    install_tools()
    HERE.setting(PYTHONPATH=str(ROOT / "python")).run("lint-imports", "--no-cache")
    from_the_top = re.compile(r"^ *(import marquardt\b|from marquardt import (?!_core$))", re.M)
    for path in (ROOT / "python/marquardt").rglob("*.py"):
        is_top = path == ROOT / "python/marquardt/__init__.py"
        assert is_top or not from_the_top.search(path.read_text("utf-8")), f"{path} imports the top"


def includes():
    """C++ includes point one way, and only the bindings see Python"""
    wrong = []
    for path in CPP.rglob("*.[ch]pp"):
        home = path.relative_to(CPP).parts[0]
        for quote, name in re.findall(r'#\s*include\s*(["<])([^">]+)', path.read_text("utf-8")):
            folder = name.split("/")[0]
            if quote == '"':
                allowed = folder == home or LEVELS.get(folder, len(LEVELS)) < LEVELS[home]
            else:
                allowed = home == "bindings" or folder not in {"pybind11", "Python.h", *LEVELS}
            if not allowed:
                wrong.append(f"{path.relative_to(ROOT)} must not include {name}")
    assert not wrong, "\n".join(wrong)


def tidy():
    """clang-tidy, with Clang's own warnings"""
    install_tools()
    folder = BUILD / "tidy"
    pybind11 = HERE.run("python", "-m", "pybind11", "--cmakedir", capture=True).strip()
    settings = [f"-Dpybind11_DIR={pybind11}", f"-DPython_EXECUTABLE={sys.executable}"]
    HERE.run("cmake", "-GNinja", "-B", folder, *settings, capture=True)
    commands = json.loads((folder / "compile_commands.json").read_text())
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p", folder]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sources = {entry["file"] for entry in commands}
        results = [pool.submit(HERE.run, *command, source) for source in sorted(sources)]
    for result in results:
        result.result()


def sanitized(name, sanitizers, *preloaded):
    """An environment whose marquardt is built with GCC's sanitizers."""
    environment = HERE.setting(CXX="g++").with_variant(
        name,
        f"cmake.define.MARQUARDT_SANITIZE={sanitizers}",
        "cmake.build-type=None",
        "cmake.define.CMAKE_CXX_FLAGS=-O1 -D_GLIBCXX_ASSERTIONS",
        "install.strip=false",
    )
    # Python is not linked with either. Without libstdc++, the first C++ exception would abort.
    libraries = [
        HERE.run("g++", f"-print-file-name={library}", capture=True).strip()
        for library in [f"lib{name}.so", "libstdc++.so"]
    ]
    preload = " ".join([*libraries, *preloaded])
    # OpenBLAS's threads synchronise in ways that a sanitizer cannot see.
    return environment.setting(LD_PRELOAD=preload, OPENBLAS_NUM_THREADS="1")


def run_sanitized_tests(environment, *arguments):
    # A sanitizer writes its report to the real stderr, and then ends the process.
    environment.run(
        "python", "-m", "pytest", "-q", "--capture=sys", "-m", "not unsanitized", *arguments
    )


def asan():
    """the tests under AddressSanitizer and UndefinedBehaviorSanitizer"""
    # Python itself leaks at exit; tests/base/test_endurance.py looks for the core's leaks.
    # joblib takes a larger quarantine for a leak, and ends its workers.
    environment = sanitized("asan", "address,undefined").setting(
        ASAN_OPTIONS="detect_leaks=0:quarantine_size_mb=32", UBSAN_OPTIONS="print_stacktrace=1"
    )
    run_sanitized_tests(environment)


def tsan():
    """the threaded paths under ThreadSanitizer, with up to seven threads"""
    many_cores = BUILD / "many_cores.so"
    HERE.run("g++", "-shared", "-fPIC", "-o", many_cores, "tests/many_cores.cpp")
    environment = sanitized("tsan", "thread", str(many_cores)).setting(
        TSAN_OPTIONS=f"halt_on_error=1:suppressions='{ROOT}/tests/tsan.supp'"
    )
    run_sanitized_tests(environment, "tests/base/test_threads.py")


def check_installation(source, folder):
    """Install into a new environment outside the checkout, and run the README's example there."""
    fresh = Environment.create(folder / "environment")
    fresh.install(source)
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert example, "the README has no example"
    fresh.run("python", "-W", "error", "-c", example[1], cwd=folder)

    (installed,) = fresh.folder.glob("lib/*/site-packages/marquardt")
    for name in ["py.typed", "_core.pyi"]:
        assert (installed / name).exists(), f"{name} was not installed"
    (core,) = installed.glob("_core.*.so")
    needed = re.findall(r"NEEDED.*\[(.*)\]", fresh.run("readelf", "-d", core, capture=True))
    assert needed
    assert all(map(RUNTIMES.match, needed)), f"the core needs more than the runtimes: {needed}"


def package():
    """a wheel built from the sdist, with warnings as errors"""
    install_tools()
    with temporary_folder() as folder:
        strict = HERE.setting(SKBUILD_CMAKE_DEFINE="MARQUARDT_WERROR=ON")
        strict.run("python", "-m", "build", "--quiet", "--outdir", folder)
        check_installation(next(folder.glob("*.whl")), folder)


if __name__ == "__main__":
    run_checks([style, types, docs, imports, includes, tidy, package, tsan, asan], sys.argv[1:])
