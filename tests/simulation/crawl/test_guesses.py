"""Which guesses may leave the scope, and how the files that scripts load are read."""

import pytest

from heritrixpy.job.directory import Job
from heritrixpy.reports.why import why
from tests.support.scope_sites import A, B
from tests.support.simulation import Web
from tests.support.web import page, response

SEED = A + "d/"


def fetched(path, pages, *arguments):
    web = Web(pages)
    web.crawl(path, *arguments, "politeness.delay-seconds=0")
    return {url for url in web.urls if not url.endswith(("/robots.txt", "/favicon.ico"))}


def script(source):
    return response(source, mime="text/javascript")


def inline(source):
    return response(f"<script>{source}</script>")


CHAIN = {
    SEED: page(embeds=["/main.js"]),
    A + "main.js": script('s.src = "/chunk.js"'),
    A + "chunk.js": script(f'l.href = "{B}a.css"; fetch("/api/list")'),
    A + "api/list": response('[{"src": "/i/1"}]'),
    A + "i/1": page(),
    B + "a.css": response("a { b: url(f.woff) }"),
    B + "f.woff": page(),
}


def test_requisites_behind_several_guesses(tmp_path):
    assert fetched(tmp_path, CHAIN, SEED) == set(CHAIN)


def test_limit_on_guesses_holds_and_is_named(tmp_path):
    urls = fetched(tmp_path, CHAIN, SEED, "scope.max-speculative-hops=1")
    assert urls == {SEED, A + "main.js", A + "chunk.js"}
    setting = why(Job(tmp_path), B + "a.css").setting
    assert setting == "scope.max-speculative-hops=2"
    assert B + "f.woff" in fetched(tmp_path, CHAIN, setting)


def test_guesses_of_a_guessed_page_outside_the_scope_stay_inside(tmp_path):
    pages = {SEED: inline('fetch("/part")'), A + "part": inline('a = ["/a.png", "/d/b.png"]')}
    assert fetched(tmp_path, pages, SEED) == {*pages, SEED + "b.png"}
    assert fetched(tmp_path, pages, "scope.max-redirects=9") == set()
    assert fetched(tmp_path, pages, why(Job(tmp_path), A + "a.png").setting) == {A + "a.png"}


@pytest.mark.parametrize("directory, count", [(B, 100), (SEED, 121)])
def test_chain_of_right_guesses_is_cut_only_outside_the_scope(tmp_path, directory, count):
    pages = {f"{directory}{n}.js": script(f's.src = "{directory}{n + 1}.js"') for n in range(120)}
    pages[SEED] = inline(f's.src = "{directory}0.js"')
    assert len(fetched(tmp_path, pages, SEED) - {SEED}) == count


def test_guessed_pages_keep_to_the_scope(tmp_path):
    markup = f"""<p data-href=/1 data-img=/image><select><option value=/2.html></select><script>
        a = [{{url: "/3"}}, {{to: "/4"}}, {{url: "/d/in"}}, "{B}5.html", {{url: "/file.ndjson"}}];
        b.onclick = () => location = "/6"; $.ajax({{url: "/data"}})</script>"""
    wanted = {SEED, SEED + "in", A + "image", A + "file.ndjson", A + "data"}
    assert fetched(tmp_path, {SEED: response(markup)}, SEED) == wanted
    assert A + "3" in fetched(tmp_path, {}, f"scope.include={A}")


@pytest.mark.parametrize(
    "start, answer, wanted",
    [
        (inline('new Worker("/w/f")'), script('fetch("a.bin")'), "w/a.bin"),
        (inline('new Worker(new URL("/w/f", import.meta.url))'), script('a = "a.png"'), "w/a.png"),
        (inline('fetch("/w/f")'), response(r'{"img": "\/a.jpg"}'), "a.jpg"),
        (page("/w/f"), response("/* a */ b { c: url(/a.png) }"), "a.png"),
        (page(embeds=["/w/f"]), script('location = "/new/"'), "new/"),
        (
            response("<script type=module src=/w/f></script>"),
            response('a = "/ü.png"', mime="text/javascript; charset=iso-8859-1"),
            "%C3%BC.png",
        ),
    ],
)
def test_type_base_and_encoding_of_a_loaded_file(tmp_path, start, answer, wanted):
    pages = {SEED: start, A + "w/f": answer}
    assert fetched(tmp_path, pages, SEED, f"scope.include={A}w/") == {*pages, A + wanted}
