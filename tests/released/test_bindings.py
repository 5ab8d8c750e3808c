"""A release's tests of each binding, and the examples in its docs, on today's packages."""

import os
import shlex
import shutil

from history import HERE, attempt, cut, judge, junit_results, run, setting


def test_python(commit, release, tmp_path):
    """The suite opens the release's pickle, and writes it again."""
    shutil.rmtree(release / "bindings/python/samebits")
    report = tmp_path / "report.xml"
    done = attempt(
        *(setting("TORCH_INTERPRETER"), "-m", "pytest", "-q", "-p", "sample"),
        *(f"--junit-xml={report}", "bindings/python/tests"),
        cwd=release,
        PYTHONPATH=os.pathsep.join([setting("PYTHON_SITE"), str(HERE)]),
        COMMIT=commit,
    )
    results = junit_results(report, done.stdout)
    judge(commit, "python", results, done.stdout, done.returncode)
    assert any("pickle_loads" in name for name in results)


def test_jvm(commit, release, tmp_path):
    """The tests are compiled against the release's classes, as its users' programs were."""
    java, javac = (shlex.split(setting(name)) for name in ("JAVA", "JAVAC"))
    jar, junit, binding = setting("JAR"), setting("JUNIT"), release / "bindings/jvm"
    if int(setting("EFFORT")) < 100:  # Kotlin's compiler takes longer than all the other tests
        docs = binding / "test/samebits/DocsTest.java"
        docs.write_text(cut(docs.read_text(), "void theKotlinExample"))
    classes, tests = tmp_path / "classes", tmp_path / "tests"
    sources = [file for file in binding.rglob("*.java") if file.name != "module-info.java"]
    suite = [file for file in sources if file.is_relative_to(binding / "test")]
    library = [file for file in sources if file not in suite and file.parent.name != "bench"]
    run(*javac, "-d", classes, *library)
    run(*javac, "-cp", f"{classes}{junit}", "-d", tests, *suite)
    done = attempt(
        *(*java, "-cp", f"{tests}:{jar}{junit}", f"-Dtest.jar={jar}"),
        *(f"-Dtest.library={setting('JVM_LIBRARY')}", f"-Dtest.kotlinc={setting('KOTLINC')}"),
        *("org.junit.platform.console.ConsoleLauncher", "--scan-classpath", tests),
        *("--disable-banner", "--details=summary", "--reports-dir", tmp_path),
        cwd=release,
    )
    results = junit_results(tmp_path / "TEST-junit-jupiter.xml", done.stdout)
    judge(commit, "jvm", results, done.stdout, done.returncode)


def test_js(commit, release, tmp_path):
    user, report = tmp_path / "user", tmp_path / "report.xml"
    shutil.copytree(release / "bindings/js/tests", user / "tests")
    shutil.copytree(release / "examples/browser", user / "browser")
    shutil.copytree(setting("JS_INSTALLED"), user / "node_modules/samebits")
    (user / "package.json").write_text('{"type": "module"}')
    done = attempt(
        *(setting("NODE"), "--test", "--test-reporter=spec", "--test-reporter-destination=stdout"),
        *("--test-reporter=junit", f"--test-reporter-destination={report}"),
        *user.glob("tests/package/*.js"),
        cwd=user,
        SAMEBITS_ROOT=release,
        SAMEBITS_EXPECT_ISA="wasm_relaxed",
    )
    judge(commit, "js", junit_results(report, done.stdout), done.stdout, done.returncode)
