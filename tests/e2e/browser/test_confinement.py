"""What a page cannot do: use the network, change things on its site, or leave its tab."""

import os
import re
import select
import socket
import sys
from contextlib import ExitStack

import pytest

from heritrixpy.browser.messages import Reply
from heritrixpy.browser.process import Chromium
from tests.support.commands import program
from tests.support.rendering import ORIGIN, Renderer, chromiums_of

ESCAPES = """
const attempt = async it => { try { await it() } catch {} };
for (const host of ['127.0.0.1', 'localhost']) {
  attempt(() => fetch(`http://${host}:TCP/from-${self.constructor.name}`, {mode: 'no-cors'}));
  attempt(() => new WebSocket(`ws://${host}:TCP/`));
  attempt(() => new WebSocketStream(`ws://${host}:TCP/`).opened);
  attempt(() => new WebTransport(`https://${host}:UDP/`).ready);
  attempt(async () => {
    const urls = [`turn:${host}:UDP`, `turn:${host}:TCP?transport=tcp`, `turns:${host}:TCP`];
    const iceServers = [{urls: `stun:${host}:UDP`}, {urls, username: 'a', credential: 'b'}];
    const [ours, theirs] = self[host] = [{iceServers}, {}].map(it => new RTCPeerConnection(it));
    ours.onicecandidate = ({candidate}) => candidate?.candidate && fetch('/candidate');
    ours.createDataChannel('');
    await ours.setLocalDescription();
    await theirs.setRemoteDescription(ours.localDescription);
    await ours.setRemoteDescription(await theirs.createAnswer());
    for (const rest of [`udp 9 ${host} UDP typ host`, `tcp 9 ${host} TCP typ host tcptype passive`])
      await ours.addIceCandidate({candidate: `candidate:1 1 ${rest}`, sdpMLineIndex: 0});
    fetch('/negotiated');
  });
}"""
ESCAPING_PAGE = """<script src=/escapes.js></script><iframe src=http://127.0.0.2:TCP/frame></iframe>
<link rel=preconnect href=http://127.0.0.1:TCP><link rel=prefetch href=http://127.0.0.1:TCP/a>
<script type=speculationrules>
{"prefetch": [{"urls": ["/b"]}], "prerender": [{"urls": ["/c"]}]}
</script>
<script>
new Worker('/escapes.js');
new SharedWorker('/escapes.js');
navigator.serviceWorker.register('/escapes.js');
open('http://127.0.0.1:TCP/popup');
fetch('/slow');
</script>"""


@pytest.mark.parametrize("name", ["chromium-headless-shell", "chromium"])
def test_flags_alone_keep_chromium_off_the_network(reactor, wait, monkeypatch, name):
    """There is no network namespace here, as there is none on macOS or in most containers."""
    start = Chromium.start

    def start_online(self, flags, is_offline):
        # Without this flag, WebRTC would send nothing on a machine that has only loopback.
        return start(self, [*flags, "--allow-loopback-in-peer-connection"], False)

    monkeypatch.setattr(Chromium, "start", start_online)
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        port, udp_port = (str(it.getsockname()[1]) for it in (tcp, udp))
        texts = {
            "/": ESCAPING_PAGE,
            "/escapes.js": ESCAPES,
            "/frame": f"<script>{ESCAPES}</script>",
        }
        pages = {
            path: re.sub(r"\bTCP\b", port, text).replace("UDP", udp_port)
            for path, text in texts.items()
        }
        render = stack.enter_context(Renderer(reactor, wait, program(name)))
        got = render(pages, url=f"http://127.0.0.1:{port}/", delays={"/slow": 1.5})
        assert select.select([tcp, udp], [], [], 0)[0] == []
    scopes = ("Window", *(f"{it}WorkerGlobalScope" for it in ("Dedicated", "Shared", "Service")))
    paths = {it.rpartition("/")[2] for it in got.asked}
    assert {"negotiated", *(f"from-{it}" for it in scopes)} <= paths
    assert not {"candidate", "popup"} & paths


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_chromium_is_sandboxed_and_not_root(render):
    def look(request):
        for pid, command in chromiums_of(os.getpid()).items():
            with open(f"/proc/{pid}/status") as file:
                seen[command] = dict(line.split(":\t", 1) for line in file if ":\t" in line)

    seen = {}
    render({"/": "<script src=/look></script>", "/look": look})
    assert all("0" not in it["Uid"].split() for it in seen.values())
    renderers = [it for command, it in seen.items() if "--type=renderer" in command]
    assert renderers
    assert all(it["Seccomp"] == "2\n" and len(it["NSpid"].split()) > 1 for it in renderers)


def test_only_requests_that_load_content_reach_the_source(render):
    page = """<iframe name=f></iframe><iframe name=g></iframe><iframe name=h></iframe>
    <form action=/form-post method=post target=f></form><form action=/form-get target=g></form>
    <form onsubmit="fetch('/form-script', {method: 'POST'}); return false"></form>
    <form action=/form-top></form><a id=a href=/x ping=/ping target=h></a><img src=/forbidden.png>
    <script>
    const post = (url, body, more) => fetch(url, {method: 'POST', body, ...more});
    for (const method of ['PUT', 'PATCH', 'DELETE', 'OPTIONS', 'HEAD']) fetch('/any', {method});
    navigator.sendBeacon('/beacon', 'x');
    post('/keepalive', 'x', {keepalive: true});
    post('/opaque', 'x', {mode: 'no-cors'});
    window.fetchLater?.('/later', {method: 'POST', activateAfter: 0});
    post('/override', 'x', {headers: {'X-HTTP-Method-Override': 'DELETE'}});
    post('/override', new URLSearchParams({_method: 'delete'}));
    post('/mutation', JSON.stringify({query: '\\n mutation Like { like }'}));
    post('/query', JSON.stringify({query: '{ genes(kind: "mutation") { id } }'}));
    post('/blob', new Blob(['x']));
    const data = new FormData();
    data.append('page', 2);
    post('/fields', data).then(() => post('/fields', data)).then(() => {
      data.append('file', new Blob(['x']));
      post('/upload', data);
    });
    new Worker(URL.createObjectURL(new Blob([
      `fetch('${origin}/worker', {method: 'POST', keepalive: true})`])));
    a.click();
    onpagehide = () => post('/goodbye');
    onload = () => [...document.forms].map(it => it.onsubmit ? it.requestSubmit() : it.submit());
    </script>"""
    headers = {"content-type": "text/html", "content-security-policy": "img-src; report-uri /csp"}
    got = render({"/": Reply(200, headers, page.encode())})
    assert {*got.asked} == {"/", "/x", "HEAD /any", "POST /query", "POST /fields", "POST /blob"}
    assert len({it.spec for it in got.source.requests if "/fields" in it.spec.url}) == 1
    assert f"DELETE {ORIGIN}/any" in got.rendering.refused
    assert not any("form" in it for it in got.links)


def test_preflight_is_answered_here_but_the_reply_decides_who_may_read(render):
    page = """<body><script>
    for (const name of ['open', 'closed'])
      fetch('https://api.test/' + name, {headers: {'X-Key': 'k', Range: 'bytes=2-5'}})
        .then(() => 'read', () => 'denied').then(it => fetch(`/${name}-${it}`));
    </script>"""
    allowed = Reply(200, {"access-control-allow-origin": "*"}, b"")
    got = render({"/": page, "/open": allowed, "/closed": "secret"})
    assert {*got.asked[3:]} == {"/open-read", "/closed-denied"}
    request = got.source.requests[1]
    assert request.headers == {"accept": "*/*", "origin": ORIGIN, "x-key": "k"}
    assert (request.spec.range, request.referrer) == ((2, 5), f"{ORIGIN}/")


def test_with_a_login_clicks_send_no_post_and_change_nothing(render):
    page = """<script>const post = url => fetch(url, {method: 'POST'}); post('/content')</script>
    <button aria-expanded=false onclick="fetch('/opened'); setTimeout(post, 90, '/late')">A</button>
    <button aria-expanded=false onclick="fetch('/1')">Log out</button>
    <button aria-expanded=false onclick="fetch('/2')">Delete all</button>
    <button role=tab onclick="fetch('/3')" class=icon-signout></button>
    <button onclick="fetch('/account/logout')">Show more</button>
    <form><button onclick="fetch('/4')">Next</button></form><a href=/bye>Sign out</a>
    <script>onkeydown = () => post('/key')</script>"""
    got = render(page, has_login=True)
    assert got.asked == ["/", "POST /content", "/opened"]
    assert got.links == {}
    assert f"POST {ORIGIN}/late" in got.rendering.refused


def test_page_stays_and_where_it_would_go_is_a_link(render):
    got = render("""<meta http-equiv=refresh content="3; url=/refreshed"><p>Here</p>
    <iframe srcdoc="<script>setTimeout(() => top.location = '/by-frame', 4000)</script>"></iframe>
    <button aria-expanded=false onclick="location = '/clicked'">Open</button>
    <a id=a href=/file.zip download></a><a id=b href=/blank target=_blank></a><script>
    const acts = [
      () => location = '/moved', () => open('/popup'), () => history.pushState(0, '', '/pushed'),
      () => history.pushState(0, '', '/'), () => history.go(-3), () => location.reload(),
      () => location = 'about:blank', () => close(), () => b.click(),
      () => { alert(1); confirm(2); prompt(3); print(); onbeforeunload = () => 'Stay' },
      () => navigator.geolocation.getCurrentPosition(() => {}, () => fetch('/denied')),
      () => fetch('file:///etc/passwd').catch(() => fetch('/no-file')),
      () => document.body.append('Still here'),
    ];
    acts.forEach((it, n) => setTimeout(it, 3100 + 100 * n));
    </script>""")
    assert {*got.asked} == {"/", "/denied", "/no-file"}
    assert got.links == {
        **dict.fromkeys(["/refreshed", "/moved", "/by-frame"], "R"),
        **dict.fromkeys(["/popup", "/pushed", "/clicked", "/blank", "/file.zip"], "L"),
    }
    assert "Still here" in got.rendering.text


def test_redirects_and_odd_replies_come_from_the_source(render):
    def broken(request):
        raise ValueError

    page = """<body><script>
    for (const url of ['/moved', '/odd', '/none', '/broken']) fetch(url)
      .then(async it => it.status + await it.text(), () => 'failed')
      .then(it => document.body.insertAdjacentHTML('beforeend', `<p>${url} ${it}`));
    </script>"""
    odd = {"content-encoding": "gzip", "bad name": "x", "x-a": "é\r\0€", "content-length": "99"}
    pages = {
        "/": Reply(302, {"location": "/page"}, b""),
        "/page": page,
        "/moved": Reply(301, {"location": "/odd"}, b""),
        "/odd": Reply(599, odd, b"body"),
        "/none": None,
        "/broken": broken,
    }
    assert sorted(render(pages).lines) == [
        *("/broken failed", "/moved 599body", "/none failed", "/odd 599body")
    ]


def test_without_a_login_only_more_paging_and_tabs_may_post(render):
    got = render("""<script>const post = url => fetch(url, {method: 'POST'})</script>
    <button class=btn-next onclick="post('/1')">Finish</button>
    <button onclick="post('/2')">Finish <i class=icon-next>&gt;</i></button>
    <button class=load-more onclick="post('/3')">Finish</button>
    <button aria-haspopup=dialog onclick="fetch('/4')">Report abuse</button>
    <button onclick="post('/5')">More like this</button>
    <form id=f><input name=email><button type=button onclick="fetch('/6')">Next</button></form>
    <button type=button form=f onclick="fetch('/7')">Show more</button>
    <button aria-haspopup=menu
      onclick="fetch('/menu'); post('/8'); setTimeout(post, 3000, '/9')">Flag</button>
    <b role=tab onclick="post('/tab')">Reviews</b>
    <button onclick="post('/10')">Play</button>
    <button onclick="post('/more')">Load more</button>
    <form><input type=hidden><button type=button onclick="post('/page')">Next</button></form>
    <button class=next onclick="post('/icon')"></button>""")
    assert {*got.asked} == {"/", "/menu", "POST /tab", "POST /more", "POST /page", "POST /icon"}
    assert got.rendering.refused == [f"POST {ORIGIN}/{n}" for n in (8, 9, 10)]


def test_only_an_early_navigation_is_a_redirect(render):
    leave = """<script>setTimeout(() => top.location = 'https://site.test/%s', %d)</script>"""
    page = leave % ("early", 8000) + leave % ("idle", 55_000) + leave % ("?n=1", 40_000)
    frame = "<iframe src=https://other.test/frame></iframe>"
    got = render({"/": page + frame, "/frame": leave % ("framed", 30_000)})
    assert got.links.pop("/framed", "L") == "L"  # Chromium may block a frame's attempt.
    assert got.links == {"/early": "R", "/idle": "L", "/?n=1": "R"}


def test_event_streams_are_refused(render):
    got = render("""<script>new EventSource('/events');
    fetch('/stream', {headers: {Accept: 'text/event-stream'}});
    fetch('/query', {headers: {Accept: 'application/json, text/event-stream'}})</script>""")
    assert got.asked == ["/", "/query"]
    assert {*got.rendering.refused} == {f"GET {ORIGIN}/events", f"GET {ORIGIN}/stream"}
