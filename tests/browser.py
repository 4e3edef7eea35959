"""Headless Chromium, driven through its debugging pipe."""

import itertools
import json
import os
import shutil
import subprocess
import time

import pytest

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
]
KEY_CODES = {"Enter": 13, "ArrowUp": 38, "ArrowDown": 40}
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

# What a reader could only get at by scrolling sideways, or not at all. The drawing is panned, so it does not count.
OUT_OF_REACH = """(() => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  const lost = document.documentElement.scrollWidth > screen.width ? ["the page"] : [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const parts = [...document.querySelectorAll("a, button, input, select")].map((control) => [control, control]);
  while (texts.nextNode()) {
    const range = new Range();
    range.selectNode(texts.currentNode);
    if (texts.currentNode.data.trim()) parts.push([range, texts.currentNode.parentElement]);
  }
  for (const [part, holder] of parts) {
    const { left, right, width } = part.getBoundingClientRect();
    if (!width || holder.closest("#drawing") || getComputedStyle(holder).textOverflow === "ellipsis") continue;
    let [least, most] = [0, screen.width];
    for (let outer = holder.parentElement; outer; outer = outer.parentElement) {
      const frame = outer.getBoundingClientRect();
      if (getComputedStyle(outer).overflowX === "visible") continue;
      [least, most] = [Math.max(least, frame.left), Math.min(most, frame.right)];
    }
    if (left < least - 1 || right > most + 1) lost.push(holder.outerHTML.slice(0, 100));
  }
  return lost;
})()"""


class Browser:
    def __init__(self, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # Chromium wants the pipe on descriptors 3 and 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.numbers = itertools.count(1)
        self.unread = b""
        self.faults = []
        self.requests = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")
        self.call("Network.enable")

    def call(self, method, **parameters):
        number = next(self.numbers)
        request = {"id": number, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self.unread:
                more = self.process.stdout.read(1 << 20)
                assert more, "Chromium has ended"
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("id") == number:
                return message.get("result", {})
            if message.get("method") == "Runtime.exceptionThrown":
                self.faults.append(message["params"]["exceptionDetails"])
            if message.get("method") == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])

    def open(self, url, width=1280, height=900, dark=False):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
            screenWidth=width,
            screenHeight=height,
        )
        self.call("Emulation.setScrollbarsHidden", hidden=True)
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}],
        )
        self.evaluate("window.isOld = true")
        self.call("Page.navigate", url="about:blank")
        self.requests.clear()
        self.call("Page.navigate", url=url)
        self.wait_for("location.href != 'about:blank' && !window.isOld && document.readyState == 'complete'")

    def wait_for(self, expression):
        deadline = time.monotonic() + 120
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline, f"gave up waiting for {expression} in:\n{self.text('body')[:3000]}"
            time.sleep(0.05)
        return value

    def wait_for_text(self, selector, text):
        self.wait_for(f"document.querySelector({json.dumps(selector)})?.innerText.includes({json.dumps(text)})")

    def type(self, selector, text):
        """In place of what the field held."""
        self.evaluate(f"(field => {{ field.focus(); field.select() }})(document.querySelector({json.dumps(selector)}))")
        self.call("Input.insertText", text=text)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEY_CODES[key])

    def click(self, selector):
        self.evaluate(
            f"document.querySelector({json.dumps(selector)}).dispatchEvent(new MouseEvent('click', {{bubbles: true}}))"
        )

    def choose(self, selector, value):
        field = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{field}.value = {json.dumps(value)}; {field}.dispatchEvent(new Event('change'))")

    def out_of_reach(self):
        return self.evaluate(OUT_OF_REACH)

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True).get("result", {}).get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.innerText") or ""

    def close(self):
        self.process.stdin.close()
        self.process.wait(60)
        self.process.stdout.close()
