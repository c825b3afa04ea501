"""The status page, as headless Chromium shows it."""

import base64
import json
import os
import shutil
import signal
import subprocess

import pytest
from programs import ONED, SCRIPTED_ONED, wait_for
from serving import affine
from team import Team, hang, release, submit

MARKUP = "<img src=x onerror=document.title=1>"


class Browser:
    """Speaks the DevTools protocol on descriptors 3 and 4."""

    def __init__(self, folder):
        program = shutil.which("chromium-headless-shell")
        if not program:
            pytest.skip("needs chromium-headless-shell")
        flags = ["--no-sandbox", "--no-proxy-server", "--disable-gpu", "--disable-dev-shm-usage"]
        flags += ["--remote-debugging-pipe", "--window-size=1200,900", f"--user-data-dir={folder}"]
        self.folder, self.session, self.count = folder, {}, 0
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)

    def send(self, method, **params):
        self.count += 1
        request = {"id": self.count, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            text = bytearray()
            while (byte := self.process.stdout.read(1)) not in b"\0":
                text += byte
            if (reply := json.loads(text)).get("id") == self.count:
                return reply["result"]

    def evaluate(self, script):
        reply = self.send("Runtime.evaluate", expression=script, awaitPromise=True)
        return reply["result"].get("value")

    def await_text(self, place, text):
        script = f"document.getElementById('{place}')?.innerText"
        wait_for(lambda: text in (self.evaluate(script) or ""))

    def screenshot(self, name):
        picture = self.send("Page.captureScreenshot")["data"]
        (self.folder.parent / name).write_bytes(base64.b64decode(picture))


@pytest.fixture
def browser(user):
    browser = Browser(user.root / "browser")
    yield browser
    os.killpg(browser.process.pid, signal.SIGKILL)
    browser.process.communicate()


def test_jobs_show_with_live_logs_and_artifacts_and_all_as_text(user, browser):
    team = Team(user, SCRIPTED_ONED, "--label", "npu")
    ann = team.member("ann")
    submit(team.member("bob"), "secret"), submit(ann, "broken", "fail 1", "--batch", "nightly")
    job = submit(ann, MARKUP, f"warn {MARKUP}\n{hang(user)}\nwarn later")
    browser.send("Page.navigate", url=f"http://ann:{ann.token}@{team.http}/")
    browser.await_text("jobs", f"{MARKUP}.cfg")
    browser.await_text("workers", "npu")
    browser.evaluate(f"document.querySelector('a[href=\"#{job}\"]').click()")
    browser.await_text("log", MARKUP)
    browser.await_text("title", "running")
    release(user)
    browser.await_text("log", "later")
    browser.await_text("artifacts", "output_path")
    browser.await_text("jobs", "succeeded")
    browser.await_text("cache", "misses")
    browser.screenshot("jobs.png")
    link = "new URL(document.querySelector('#artifacts a').getAttribute('href'), location.origin)"
    content = browser.evaluate(f"fetch({link}).then(it => it.text())")
    assert content == (user.folder / f"{MARKUP}.in").read_text()
    assert browser.evaluate("document.title + document.images.length") == "oned0"
    assert "secret" not in browser.evaluate("document.body.innerText")
    outside = "it => new URL(it.name).host != location.host"
    assert browser.evaluate(f"performance.getEntriesByType('resource').some({outside})") is False


def test_served_models_show_and_so_does_a_daemon_that_has_gone(user, browser):
    daemon = user.start_daemon(ONED, "--http", "127.0.0.1:0")
    (user.folder / "detector.onnx").write_bytes(affine(1))
    user.onecc("model", "load", "detector.onnx", "--name", "detector", "--priority", "high")
    browser.send("Page.navigate", url="http://" + daemon.expect(r"HTTP on (.+)\n")[1])
    browser.await_text("models", "detector")
    browser.screenshot("models.png")
    user.onecc("shutdown")
    browser.await_text("problem", "Failed to fetch")
