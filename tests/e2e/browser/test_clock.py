"""A page's time: it stops for the source, skips ahead when idle, and comes to an end."""

import time

import pytest

from heritrixpy.browser.messages import Reply

POLL = "(function poll() { fetch('/poll').then(poll) })()"
IMPATIENT = """fetch('/slow', {signal: AbortSignal.timeout(700)})
  .then(() => fetch('/arrived'), () => fetch('/gave-up'));"""


@pytest.mark.parametrize(
    "script",
    [
        IMPATIENT,
        f"setTimeout(() => {{ {IMPATIENT} }}, 20_000)",
        "new Worker('/worker.js')",
        f"{POLL}; setTimeout(() => {{ {IMPATIENT} }}, 3000)",
        """const request = new XMLHttpRequest();
        request.open('GET', '/slow');
        request.timeout = 700;
        request.onload = () => fetch('/arrived');
        request.send()""",
    ],
    ids=["fetch", "late", "worker", "beside polling", "xhr"],
)
def test_time_outs_do_not_fire_while_the_source_is_slow(render, script):
    got = render(
        {"/": f"<script>{script}</script>", "/worker.js": IMPATIENT}, delays={"/slow": 1.5}
    )
    assert got.asked[-1] == "/arrived"


def test_long_timers_run_and_the_date_is_right(render):
    got = render("""<body><script>
    document.body.append(Date.now());
    for (const end = Date.now() + 500; new Date() < end; );
    setTimeout(() => fetch('/late'), 45_000);
    requestIdleCallback(() => fetch('/idle'));
    let frames = 0;
    requestAnimationFrame(function draw(now) {
      if (++frames < 5) requestAnimationFrame(draw);
      else fetch('/drawn?' + (Math.abs(now - performance.now()) < 100));
    });
    </script><style>@keyframes k { to { opacity: 0 } }</style>
    <p style="animation: k 3s" onanimationend="fetch('/animated')">""")
    assert {*got.asked} == {"/", "/late", "/idle", "/drawn?true", "/animated"}
    assert abs(int(got.lines[0]) / 1000 - time.time()) < 240


def test_each_of_many_equal_requests_gets_its_reply(render):
    got = render("""<script>Promise.all([...Array(120)].map(() => fetch('/same')))
      .then(all => fetch('/got/' + all.length))</script>""")
    assert got.asked[-1] == "/got/120"


def test_work_in_a_worker_is_waited_for(render):
    work = "let x = 0; for (let i = 0; i < 2e8; i++) x ^= i; postMessage('/' + typeof x)"
    page = "<script>new Worker('/work.js').onmessage = event => fetch(event.data)</script>"
    assert render({"/": page, "/work.js": work}).asked[-1] == "/number"


@pytest.mark.parametrize(
    "script",
    [
        "setInterval(() => fetch(`/poll?t=${Date.now()}&r=${Math.random()}`), 500)",
        "let n = 0; setInterval(() => fetch('/poll?n=' + n++), 1000)",
        "new EventSource('/events')",
        "setInterval(() => p.textContent = new Date(), 100)",
        """setInterval(() => p.insertAdjacentHTML('beforeend',
          `<p style="height: 500px">${Math.random().toString(36)}`), 700)""",
        "(function draw() { p.style.order = Math.random(); requestAnimationFrame(draw) })()",
        "(function again() { setTimeout(again) })()",
        "const c = new MessageChannel(); (c.port1.onmessage = () => c.port2.postMessage(0))()",
        "fetch('/large').then(response => window.unread = response)",
    ],
    ids=["polling", "counter", "events", "clock", "ticker", "frames", "timers", "tasks", "unread"],
)
def test_restless_page_ends_without_a_cause(render, script):
    pages = {
        "/": f"""<div id=p></div><button>Next</button><button>Show more</button>
        <script>{script}; setTimeout(() => fetch('/late'), 3000)</script>""",
        "/large": Reply(200, {"cache-control": "no-store"}, bytes(5_000_000)),
    }
    got = render(pages)
    assert "/late" in got.asked
    assert len(got.asked) < (60 if "n++" in script else 6)
