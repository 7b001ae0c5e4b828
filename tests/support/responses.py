"""Odd HTTP responses, by how their bodies end."""

OK = b"HTTP/1.1 200 OK\r\n"
FIVE = b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
CHUNKS = b"5\r\nhello\r\n0\r\n\r\n"

FRAMED = {
    "no reason phrase": b"HTTP/1.1 200\r\n" + FIVE,
    "non-ASCII value": OK + b"X: \xe9\xff\x85\r\n" + FIVE,
    "100 first": b"HTTP/1.1 100 Continue\r\n\r\n" + OK + FIVE,
    "103 first": b"HTTP/1.1 103 Early Hints\r\nContent-Length: 9\r\n\r\n" + OK + FIVE,
    "chunk extensions": CHUNKED + b'5;a=b;c="d"\r\nhello\r\n0;e\r\n\r\n',
    "trailers": CHUNKED + b"5\r\nhello\r\n0\r\nX: y\r\n\r\n",
    "long trailer": CHUNKED + b"5\r\nhello\r\n0\r\n" + b"x" * 65_537 + b"\r\nY: z\r\n\r\n",
    "bare LF": b"HTTP/1.1 200 OK\nContent-Length: 5\n\nhello",
    "folding": OK + b"Content-Length:\r\n\t5\r\n\r\nhello",
    "control byte": OK + b"X: a\x01\x0b\x1c\0b\r\n" + FIVE,
    "length and chunked": OK + b"Content-Length: 2\r\nTransfer-Encoding: Chunked\r\n\r\n" + CHUNKS,
    "space before colon": OK + b"Content-Length : 5\r\n\r\nhello",
    "empty name": OK + b": x\r\n" + FIVE,
    "spaced name": OK + b"X Y: z\r\n" + FIVE,
    "curly quotes in a name": OK + "\u201cX\u201d: y\r\n".encode() + FIVE,
    "line with no colon": OK + b"junk\r\n" + FIVE,
    "two spaces before the status": b"HTTP/1.1  200 OK\r\n" + FIVE,
    "repeated length": OK + b"Content-Length: 5\r\n" + FIVE,
    "list of lengths": OK + b"Content-Length: 5, 5\r\n\r\nhello",
    "space after chunk size": CHUNKED + b"5 \r\nhello\r\n0 \r\n\r\n",
    "LF-only chunks": CHUNKED + b"5\nhello\n0\n\n",
    "100 KB header": OK + b"X: " + b"x" * 100_000 + b"\r\n" + FIVE,
    "leading blank line": b"\r\n" + OK + FIVE,
}
TO_THE_CLOSE = {
    "no length": OK + b"\r\nhello",
    "identity": OK + b"Transfer-Encoding: identity\r\n\r\nhello",
    "conflicting lengths": OK + b"Content-Length: 2\r\n" + FIVE,
    "length that is no number": OK + b"Content-Length: five\r\n\r\nhello",
    "negative length": OK + b"Content-Length: -1\r\n\r\nhello",
    "NUL in the length": OK + b"Content-Length: 2\0\r\n\r\nhello",
    "said to be chunked": CHUNKED + b"hello",
    "ICY": b"ICY 200 OK\r\n\r\nhello",
    "HTTP/0.9": b"hello",
}
CUT = {
    "short body": OK + b"Content-Length: 9\r\n\r\nhello",
    "no last chunk": CHUNKED + b"5\r\nhello\r\n",
    "inside a chunk": CHUNKED + b"9\r\nhello",
}
