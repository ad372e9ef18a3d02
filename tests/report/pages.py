"""A report, open in Chromium."""

import io
import re

import numpy as np
from PIL import Image

LEFT, RIGHT, TOP, BOTTOM = 48, 8, 4, 20  # A canvas's margins.


class Page:
    def __init__(self, tab, path):
        self.tab, self.problems = tab, []
        tab.on("console", lambda message: self.problems.append(message.text))
        tab.on("pageerror", lambda error: self.problems.append(str(error)))
        tab.on("dialog", lambda dialog: (self.problems.append("a script ran"), dialog.dismiss()))
        address = path.resolve().as_uri()
        tab.on(
            "request", lambda sent: sent.url.startswith((address, "data:")) or self.problems.append(sent.url)
        )
        tab.goto(address)
        tab.wait_for_selector("body.drawn")

    def text(self, selector):
        return self.tab.locator(selector).text_content()

    def names(self, kind):
        """Of each "section", "panel" or "chart"."""
        return [one.get_attribute(f"data-{kind}") for one in self.tab.locator(f"[data-{kind}]").all()]

    @property
    def level(self):
        return self.text("#verdict .level")

    def press(self, section, label):
        self.tab.locator(f'[data-section="{section}"] .controls').get_by_text(label, exact=True).click()

    def figure(self, section, panel):
        return self.tab.locator(f'[data-section="{section}"] [data-panel="{panel}"]').first

    def pixels(self, section, panel):
        """What its frame shows on the screen."""
        shot = self.figure(section, panel).locator("canvas").screenshot()
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), float)[
            TOP + 2 : -BOTTOM - 2, LEFT + 2 : -RIGHT - 2
        ]

    def point(self, section, panel, down, across):
        """Moves the pointer to these shares of the frame, and gives what is shown there."""
        canvas = self.figure(section, panel).locator("canvas")
        box = canvas.bounding_box()
        width, height = box["width"] - LEFT - RIGHT, box["height"] - TOP - BOTTOM
        canvas.hover(position={"x": LEFT + across * width, "y": TOP + down * height})
        rows = self.tab.locator("#readout tr").all()
        return {row.locator("th").inner_text(): row.locator("td").inner_text() for row in rows}


def numbers(text):
    return [float(word) for word in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", text.replace("\u2212", "-"))]


def colourfulness(pixels):
    """The median distance from grey."""
    return np.median(np.ptp(pixels, axis=-1))
