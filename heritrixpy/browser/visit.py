"""What a visitor does in a loaded page: the scripts in `js/`, run step by step in each frame."""

import json
from contextlib import suppress

from heritrixpy.browser.clock import Clock
from heritrixpy.browser.devtools import DevToolsError, Fields
from heritrixpy.browser.findings import Findings
from heritrixpy.browser.messages import PageOrder
from heritrixpy.browser.tab import ScriptError, Tab
from heritrixpy.browser.traffic import Traffic
from heritrixpy.model import BEHAVIOUR_FAILED, TOO_MANY_STEPS
from heritrixpy.util.threads import Reactor

_MOST_FRAMES = 200
_MOST_FRAMES_WITH_BEHAVIOURS = 20


class Visitor:
    def __init__(
        self, reactor: Reactor, tab: Tab, traffic: Traffic, order: PageOrder, findings: Findings
    ) -> None:
        self._tab = tab
        self._traffic = traffic
        self._order = order
        self._findings = findings
        self._clock = Clock(reactor, tab, traffic, order.settings.timeout_seconds)
        self._steps_left = order.settings.max_steps

    async def run(self) -> None:
        await self._clock.run(0.05)
        await self._collect(self._tab.main_frame, "peek")
        is_quiet = await self._clock.settle(5, 10, is_thorough=True)
        await self._collect_all()
        if self._order.wants_screenshot:
            await self._tab.evaluate("heritrixpy.setPainting(true)", self._tab.main_frame)
            await self._clock.settle(0.1, 1)
            self._findings.screenshot = await self._tab.screenshot()
            await self._tab.evaluate("heritrixpy.setPainting(false)", self._tab.main_frame)
        for place in (1, 2):  # Some pages hold back their scripts until the mouse moves.
            self._tab.send("Input.dispatchMouseEvent", type="mouseMoved", x=place, y=place)
        await self._clock.draw()
        if is_quiet:
            await self._clock.run_long_timers()
        await self._in_each_frame("look")
        self._traffic.has_acted = True
        await self._in_each_frame("act")
        if self._order.behaviour:
            await self._run_users_script()
        await self._clock.settle(0.1, 3, is_thorough=True)
        await self._collect_all()

    async def _in_each_frame(self, behaviour: str) -> None:
        await self._behave(f"heritrixpy.begin('{behaviour}')", self._tab.main_frame)
        visited = 0
        for frame in self._inner_frames():
            with suppress(DevToolsError):  # The page may remove or reload a frame at any time.
                if await self._tab.evaluate("heritrixpy.isWorthVisiting()", frame):
                    # Chromium does not draw a frame of another origin while it is off the screen.
                    owner = await self._tab.call("DOM.getFrameOwner", frameId=frame)
                    node = owner["backendNodeId"]
                    await self._tab.call("DOM.scrollIntoViewIfNeeded", backendNodeId=node)
                    await self._behave(f"heritrixpy.begin('{behaviour}')", frame)
                    visited += 1
            if visited == _MOST_FRAMES_WITH_BEHAVIOURS:
                break

    async def _run_users_script(self) -> None:
        script = f"async ({{step, addLink, addFile}}) => {{{self._order.behaviour}\n}}"
        try:
            await self._behave(f"heritrixpy.begin('custom', {script})", self._tab.main_frame)
        except ScriptError as error:
            message = str(error).partition("\n")[0]
            self._findings.add_cause(BEHAVIOUR_FAILED, f"browser.behaviour failed: {message}")

    async def _behave(self, begin: str, frame: str) -> None:
        await self._tab.evaluate(begin, frame)
        while True:
            state = json.dumps({"requests": self._traffic.distinct, "stepsLeft": self._steps_left})
            step = await self._tab.evaluate(f"heritrixpy.next({state})", frame)
            self._record(step["found"], frame)
            self._steps_left = step["stepsLeft"]
            self._traffic.may_post = step["mayPost"]
            if step["isCutShort"]:
                most = self._order.settings.max_steps
                self._findings.add_cause(TOO_MANY_STEPS, f"the page had more after {most} steps")
            match step["wait"]:
                case "frame":
                    await self._clock.draw()
                case "glance":
                    await self._clock.draw()
                    await self._clock.run(0.25)
                case "quiet":
                    await self._clock.settle(1, 3)
                case "rest":
                    await self._clock.settle(1, 3, is_thorough=True)
                case "pause":
                    await self._clock.run(5)
                case _:
                    return

    def _inner_frames(self) -> list[str]:
        return [it for it in self._tab.frames if it != self._tab.main_frame][:_MOST_FRAMES]

    async def _collect_all(self) -> None:
        await self._collect(self._tab.main_frame, "collect")
        for frame in self._inner_frames():
            with suppress(DevToolsError):
                await self._collect(frame, "collect")

    async def _collect(self, frame: str, function: str) -> None:
        self._record(await self._tab.evaluate(f"heritrixpy.{function}()", frame), frame)

    def _record(self, found: Fields, frame: str) -> None:
        for url, hop in found["links"]:
            self._findings.add_link(url, hop)
        for route in found["routes"]:
            self._findings.add_route(route)
        self._findings.add_text(found["text"])
        if frame == self._tab.main_frame and not (self._traffic.has_acted and self._findings.title):
            self._findings.title = found["title"]
