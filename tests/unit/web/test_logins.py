import hmac

from heritrixpy.web.keys import CODE_SECONDS, LOGIN_SECONDS, RELOAD_SECONDS, Keys


def renewed(login, nonce):
    proof = hmac.digest(login["pass"].encode(), nonce.encode(), "sha256").hex()
    return f"{login['pass'].partition('.')[0]}.{proof}"


def test_codes_and_logins_expire_and_end_with_the_token():
    now = [1e9]
    keys = Keys("token", lambda: now[0], {})
    code, login = keys.new_code().encode(), keys.log_in(b"token")
    issued = login["pass"].encode()
    now[0] += CODE_SECONDS + 1
    assert not keys.log_in(code)
    for token, is_admitted in ("token", True), ("another", False):
        later = Keys(token, lambda: now[0], keys.logins)
        assert later.admits(renewed(login, later.nonce).encode()) == is_admitted
    assert keys.admits(issued)
    assert not keys.admits(b"9" + issued)
    now[0] += LOGIN_SECONDS
    assert not keys.admits(issued)


def test_code_for_a_reload_works_once_soon_and_not_after_logging_out():
    now = [1e9]
    keys = Keys("token", lambda: now[0], {})
    login = keys.log_in(b"token")
    issued = login["pass"].encode()
    keys.expect_reload(issued, b"a")
    assert not keys.admits(b"a")
    assert keys.log_in(b"a") == login
    assert not keys.log_in(b"a")
    keys.expect_reload(issued, b"b")
    now[0] += RELOAD_SECONDS
    assert not keys.log_in(b"b")
    keys.expect_reload(issued, b"c")
    keys.log_out(issued)
    assert not keys.log_in(b"c")
