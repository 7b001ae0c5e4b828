import json
import re
from collections import Counter

import pytest

from heritrixpy.engine.recovery import request_recovery
from heritrixpy.job.directory import Job
from tests.support.browsers import Browser, scripted
from tests.support.driver import Driver
from tests.support.inline import command
from tests.support.output import check_sound, gaps, log, log_lines, records, responses
from tests.support.recrawls import Changing, tagged
from tests.support.simulation import START, Web
from tests.support.streams import DASH, HLS, dash_ladder, master, media, mpd, video
from tests.support.web import page, redirect, response

A, CDN = "http://a.example/", "http://cdn.example/"
SEGMENT = response(b"G" * 188, mime="video/mp2t")


def playlist(text):
    return response(text, mime=HLS)


def site(pages):
    """Any other URL that ends in .ts is a segment."""
    return lambda url: pages.get(url) or (SEGMENT if ".ts" in url else None)


def film(count, seconds=4, place=A):
    text = media(*(f"{place}{it}.ts" for it in range(count)), seconds=seconds)
    return {A: page(embeds=["v.m3u8"]), A + "v.m3u8": playlist(text)}


def ladder():
    pages = {A: page(embeds=["v"]), A + "v": redirect(CDN + "m"), CDN + "m": playlist(master())}
    for height in (360, 720, 1080):
        pages[f"{CDN}{height}.m3u8"] = playlist(media(f"{height}a.ts", f"{height}b.ts"))
    return pages


def segments(web):
    return [it for it in web.asked if ".ts" in it.url]


def names(web):
    return " ".join(sorted(it.url.rpartition("/")[2][:-3] for it in segments(web)))


def why(job, url):
    return json.loads(command("why", job, url, "--json").stdout)


def test_parts_belong_to_their_playlist(tmp_path):
    limits = [
        *("scope.max-hops=0", "scope.max-trans-hops=0", "extract.max-links=1"),
        *("scope.max-path-depth=3", "scope.max-speculative-hops=0"),
    ]
    deep = CDN + "x/" * 30
    pages = {A + "m": playlist(master().replace("1080.m3u8", deep + "p"))}
    pages |= {A + "720.m3u8": playlist(media(CDN + "moved")), CDN + "moved": redirect("c.ts")}
    web = Web(site(pages | {deep + "p": playlist(media("a.ts", "b.ts"))}))
    web.crawl(tmp_path, A + "m", *limits, "video.renditions=best")
    assert (names(web), gaps(tmp_path)) == ("a b c", [])
    check_sound(tmp_path)


def test_exclusions_hold_and_each_gap_names_its_playlist(tmp_path):
    urls = {
        "scope.exclude": CDN + "advert.ts",
        "scope.deny": "http://denied.example/a.ts",
        "robots-forbid": CDN + "private.ts",
        "address-not-public": "http://inside.example/a.ts",
        "http-404": CDN + "missing",
        "not-media": CDN + "sorry",
    }
    pages = {A: page(embeds=["p"]), A + "p": playlist(media(*urls.values(), "b.ts"))}
    pages[CDN + "robots.txt"] = response("User-agent: *\nDisallow: /private")
    web = Web(site(pages | {CDN + "sorry": page(embeds=["c.ts"])}))
    web.zone["inside.example"] = ["10.0.0.1"]
    web.crawl(tmp_path, A, 'scope.exclude=["advert"]', 'scope.deny=["denied.example"]')
    rows = [it.split() for it in command("report", tmp_path, "quality").stdout.splitlines()[1:]]
    wanted = {(*it, A + "p") for it in urls.items() if not it[0].startswith("scope.")}
    assert {tuple(it[1:]) for it in rows} == wanted
    assert names(web) == "b"
    web.crawl(tmp_path, "scope.exclude=[]", "scope.max-trans-hops=0")
    assert names(web) == "advert b"


def test_masters_that_nest_for_ever_end(tmp_path):
    text = "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{}x\n"
    web = Web(lambda url: None if "robots" in url else playlist(text.format(url)))
    web.crawl(tmp_path, A + "m")
    assert gaps(tmp_path) == [("cut-short", "extract-too-deep", A + "mxxx")]


def test_a_cap_steers_replay_and_lifting_it_fetches_the_rest(tmp_path):
    web = Web(site(ladder()))
    web.crawl(tmp_path, A, "video.max-height=400")
    assert (names(web), gaps(tmp_path)) == ("360a 360b", [])
    assert json.loads(responses(tmp_path)[CDN + "m"].fields["WARC-JSON-Metadata"]) == {
        "adaptive_max_resolution": 640 * 360,
        "adaptive_max_bandwidth": 800_000,
    }
    assert why(tmp_path, CDN + "720.m3u8")["setting"] == "video.max-height=0"
    wire = segments(web)[0].wire.decode()
    for header in (f"Referer: {A}", f"Origin: {A[:-1]}", "Accept-Encoding: identity"):
        assert f"\r\n{header}\r\n" in wire
    web.crawl(tmp_path, "video.max-height=0")
    assert names(web) == "1080a 1080b 360a 360b 720a 720b"
    command("verify", tmp_path)


def test_drm_and_endless_manifests_are_gaps_with_nothing_fetched(tmp_path):
    endless = '<SegmentTemplate media="$Number$.ts" duration="1" timescale="1000000"/>'
    pages = {A + "e": response(mpd(video(endless)), mime=DASH)}
    pages[A + "d.mpd"] = response(
        mpd(video("<ContentProtection/><BaseURL>a.ts</BaseURL>")), mime=DASH
    )
    web = Web(site(pages | {A: response('<div data-video="d.mpd"></div><video src=e>')}))
    web.crawl(tmp_path, A)
    assert gaps(tmp_path) == [
        ("cut-short", "drm", A + "d.mpd"),
        ("cut-short", "too-many-segments", A + "e"),
    ]
    assert not segments(web)


def test_a_film_of_ten_minutes_comes_faster_than_it_plays_but_never_in_a_flood(tmp_path):
    web = Web(site(film(100, seconds=6)), latency=1)
    web.ttl = 9999
    web.crawl(tmp_path, A)
    asked = segments(web)
    assert len(asked) == 100
    assert web.most_at_once() == 1
    assert min(web.gaps(".ts")) == 0.6
    assert asked[-1].ended - asked[0].began < 161


@pytest.mark.parametrize(
    "settings, robots, seconds, pause",
    [
        (["politeness.delay-seconds=2"], "", 4, 2),
        (["politeness.delay-seconds=0"], "", 4, 0),
        (["politeness.min-delay-seconds=3"], "", 4, 3),
        (["politeness.min-delay-seconds=3", "politeness.segment-delay-factor=0.5"], "", 4, 2),
        (["politeness.segment-delay-factor=0.5"], "Crawl-delay: 7", 4, 7),
        ([], "Crawl-delay: 7", 4, 7),
        ([], "", 0.0001, 0.1),
        ([], "", 600, 1),
    ],
)
def test_pauses_that_were_asked_for_hold(tmp_path, settings, robots, seconds, pause):
    web = Web(site(film(3, seconds) | {A + "robots.txt": response(f"User-agent: *\n{robots}")}))
    web.crawl(tmp_path, A, *settings)
    assert web.gaps(".ts") == [pause] * 2


def test_urls_that_are_no_media_keep_the_usual_pause(tmp_path):
    web = Web(film(4, 0.1, CDN) | {CDN + "0.ts": page(), CDN + "1.ts": page()})
    web.crawl(tmp_path, A)
    assert web.gaps(".ts") == [1] * 3


def test_a_film_and_its_hosts_pages_share_the_time(tmp_path):
    links = [f"{A}p{it}" for it in range(60)]
    pages = film(160) | dict.fromkeys(links, page()) | {A: page(*links, embeds=["v.m3u8"])}
    web = Web(site(pages))
    web.crawl(tmp_path, A)
    first_minute = Counter(".ts" in it.url for it in web.asked if 15 < it.began - START < 75)
    assert 25 <= first_minute[False] <= 29
    assert 55 <= first_minute[True] <= 65
    assert min(web.gaps("/p")) >= 1
    assert web.most_at_once() == 1
    assert len(segments(web)) == 160


def test_a_film_that_is_stopped_goes_on_at_its_pace(tmp_path):
    web = Web(site(film(60)))
    web.crawl(tmp_path, A, "limits.max-documents=20")
    assert len(gaps(tmp_path)) == 42
    assert why(tmp_path, A + "59.ts")["verdict"] == "queued"
    web.crawl(tmp_path, "limits.max-documents=0")
    assert sorted(it.url for it in segments(web)) == sorted(f"{A}{it}.ts" for it in range(60))
    assert set(web.gaps(".ts")[20:]) == {0.4}
    check_sound(tmp_path)


def test_a_film_that_is_recovered_keeps_its_pace_and_its_scope(tmp_path):
    web, old, new = Web(site(film(12, place=CDN))), tmp_path / "old", tmp_path / "new"
    web.crawl(old, A, "limits.max-documents=6")
    (new / "state").mkdir(parents=True)
    request_recovery(Job(new), old)
    web.crawl(new, A, "scope.max-trans-hops=0")
    assert names(web) == " ".join(sorted(map(str, range(12))))
    assert set(web.gaps(".ts")[-6:]) == {0.4}


def test_queued_segments_can_be_deleted(tmp_path):
    ctl = Driver(tmp_path, Web(site(film(40))))
    ctl.run("j", A)
    ctl.until(lambda: len(segments(ctl.web)) > 9)
    assert ctl("delete-queued", "j", pattern=r"/(1[5-9]|[23]\d).ts").count == 25
    ctl("wait", "j")
    assert names(ctl.web) == " ".join(sorted(map(str, range(15))))


def test_a_player_adds_nothing_to_the_download(tmp_path):
    async def player(tab):
        listed = (await tab.get(CDN + "m", headers={"origin": A[:-1]})).body.decode()
        for name in re.findall(r"\d+.m3u8", listed):
            shown = (await tab.get(CDN + name)).body.decode()
            for segment in re.findall(r".+\.ts", shown):
                played.append((await tab.get(CDN + segment, headers={"origin": A[:-1]})).status)

    pages, played = ladder() | {A: scripted(), A + "app.js": response(mime="text/javascript")}, []
    pages[CDN + "360.m3u8"] = playlist(media(*(f"{it}.ts" for it in range(20)), seconds=10))
    web = Web(site(pages))
    Browser(web, player)
    web.crawl(tmp_path, A, "video.max-height=400")
    assert played == [200] * 3
    assert names(web) == " ".join(sorted(map(str, range(20))))
    assert gaps(tmp_path) == []


def broadcast(web, is_dash, ends_after=10**9):
    """Three segments of 4 s are on the server at a time."""

    def answer(url):
        elapsed = int(web.clock.seconds() - START)
        first = min(elapsed, ends_after) // 4
        if ".ts" in url:
            return SEGMENT if int(url[len(A) : -3]) >= first - 1 else None
        if url != A + "live":
            return page("a", "b", "c", embeds=["live"]) if url != A + "robots.txt" else None
        if is_dash:
            steps = f'<SegmentTimeline><S t="{first * 4}" d="4" r="2"/></SegmentTimeline>'
            listed = f'<SegmentTemplate media="$Number$.ts" startNumber="{first}">{steps}'
            return response(mpd(video(listed + "</SegmentTemplate>"), 'type="dynamic"'), mime=DASH)
        end = "#EXT-X-ENDLIST" * (elapsed > ends_after)
        return playlist(media(*(f"{first + it}.ts" for it in range(3)), first=first, end=end))

    return answer


@pytest.mark.parametrize("is_dash", [False, True])
def test_a_live_stream_is_followed_to_its_stated_length(tmp_path, is_dash):
    web = Web({})
    web.pages = broadcast(web, is_dash)
    progress = web.crawl(tmp_path, A, "video.live-seconds=40").progress
    assert [it.url for it in segments(web)] == [f"{A}{it}.ts" for it in range(10)]
    assert gaps(tmp_path) == [("cut-short", "live-stream-cut", A + "live")]
    assert [(it.cause, it.urls) for it in progress.problems] == [("live-stream-cut", 1)]
    assert min(web.gaps("live")) >= 3.9
    assert web.clock.seconds() < START + 45
    assert web.urls.index(A + "c") < web.urls.index(A + "9.ts")
    assert "video.live-seconds" in why(tmp_path, A + "live")["reason"]
    command("verify", tmp_path)
    listed = command("cdxj", tmp_path, "-o", "-").stdout.count(f'"{A}live"')
    assert listed == web.urls.count(A + "live") > 5


def test_every_rendition_of_a_live_stream_keeps_up(tmp_path):
    def answer(url):
        name, first = url.removeprefix(A), int(web.clock.seconds() - START) // 2
        if name.endswith(".ts"):
            return SEGMENT if int(name[2:-3]) >= first - 1 else None
        listed = (f"{name[0]}-{first + it}.ts" for it in range(3))
        if name.endswith(".m3u8"):
            return playlist(media(*listed, seconds=2, first=first, end=""))
        return None if name else playlist(master(ladder=dict.fromkeys("12345", (9, 9))))

    web = Web(answer, latency=0.02)
    web.crawl(tmp_path, A, "video.live-seconds=12")
    assert gaps(tmp_path) == [("cut-short", "live-stream-cut", f"{A}{it}.m3u8") for it in "12345"]
    for name in "12345":
        numbers = [int(it[2:]) for it in names(web).split() if it[0] == name]
        assert len(numbers) == max(numbers) - min(numbers) + 1 >= 6


def test_a_live_stream_that_ends_is_whole_and_one_that_stands_still_is_left(tmp_path):
    web = Web({})
    web.pages = broadcast(web, is_dash=False, ends_after=12)
    assert web.crawl(tmp_path / "ends", A + "live").progress.seeds_fetched == 1
    assert (names(web), gaps(tmp_path / "ends")) == ("0 1 2 3 4 5", [])
    web = Web(site({A: playlist(media("a.ts", end=""))}))
    web.crawl(tmp_path / "still", A)
    assert [it.url for it in log_lines(tmp_path / "still")].count(A) == 3
    assert gaps(tmp_path / "still") == [("cut-short", "live-stream-cut", A)]


def test_a_live_stream_that_disappears_is_cut_there(tmp_path):
    pages = {A: page("live"), A + "live": [playlist(media("a.ts", end="")), redirect(A)]}
    Web(site(pages)).crawl(tmp_path, A)
    assert gaps(tmp_path) == [("cut-short", "live-stream-cut", A + "live")]


@pytest.mark.parametrize("mime", [HLS, "audio/x-mpegurl", "video/mp2t", "text/plain"])
def test_a_recrawl_reads_each_manifest_again_and_revalidates_its_segments(tmp_path, mime):
    pages = {A: page(embeds=["p", "d"]), A + "p": response(media(CDN + "a.ts"), mime=mime)}
    pages[A + "d"] = response(mpd(dash_ladder("<BaseURL>b.ts</BaseURL>")), mime=DASH)
    pages |= {CDN + "a.ts": SEGMENT, A + "b.ts": SEGMENT}
    web = Changing({url: tagged(it) for url, it in pages.items()})
    web.crawl(tmp_path / "one", A)
    web.next_day().crawl(tmp_path / "two", A, f'dedup.since="{tmp_path / "one"}"')
    assert web.conditional == {A, CDN + "a.ts", A + "b.ts"}
    assert {it.url for it in records(tmp_path / "two", "revisit")} == pages.keys()
    assert log(tmp_path / "two")[CDN + "a.ts"].status == "304"
