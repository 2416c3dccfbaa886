"""Taking HTML, character references, and web and mail addresses out of a text."""

import html
import re
from typing import Any

from narrows.io.cleaning.mail import FORWARDED

# A text that only mentions a tag, as a question about <div> does, is not HTML.
_CLOSED = (
    "a|b|i|u|p|em|strong|span|div|font|h[1-6]|li|ul|ol|table|td|tr|body|html|blockquote|pre|code|"
    "sub|sup|small|center|style|script|section|article|title|abstract|[a-z]+:[a-z]+"
)
_HTML = re.compile(rf"<(?i:/(?:{_CLOSED})>|(?:br|hr) ?/?>|(?:br|img|p|div|a) [a-z-]+=)")
_BLOCK = re.compile(r"(?i)<(?=/?(?:p|div|br|hr|li|tr|td|th|h[1-6]|pre|blockquote|dd|dt)[\s/>])")
_UNSEEN = re.compile(r"(?i)<(?:style|script|title|xml|blockquote)|_quote")
_UNSEEN_NODES = "style, script, title, xml"
_QUOTE_NODES = "blockquote[type=cite], .gmail_quote, .yahoo_quoted, .protonmail_quote"
_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,30}[mK]")  # of a terminal
_MOST_LAYERS = 4  # of markup and of escaping
_TEXTS_PER_DOCUMENT = 256  # The parser frees nothing until its document goes.

_ADDRESS_SIGN = re.compile(r"@|://|www\.|\.[a-z]{2,6}/")
_AT_SIGN = re.compile("@")
_URL_CHARACTER = r"[!#-&(-;=?-~]"  # Text in other scripts may follow with no space.
_ADDRESS = re.compile(
    r"(?a)(?<![\w.+%-])(?:"
    rf"(?:[a-zA-Z]{{2,8}}://|www\.|(?:[\w-]++\.)++(?:com|org|edu|gov|ly|co)/){_URL_CHARACTER}+"
    r"|(?:mailto:)?[\w.+%-]++@(?:[\w-]++\.(?=\w))++[a-zA-Z]{2,}+)"
)


def _unescaped(text: str) -> str:
    return _REFERENCE.sub(lambda match: html.unescape(match[0]), text) if "&" in text else text


class HtmlReader:
    """Turns HTML into the text that a browser would show. It must not be shared by threads."""

    def __init__(self) -> None:
        self._body: Any = None
        self._read = 0

    def _text_of(self, page: str, quotes: list[str]) -> str:
        if self._read % _TEXTS_PER_DOCUMENT == 0:
            from selectolax.lexbor import LexborHTMLParser

            self._body = LexborHTMLParser("").body
        self._read += 1
        self._body.inner_html = _BLOCK.sub("\n<", page)
        if _UNSEEN.search(page):
            for node in reversed(self._body.css(_UNSEEN_NODES)):
                node.decompose()
            return self._without_quotes(quotes)
        return str(self._body.text())

    def _without_quotes(self, quotes: list[str]) -> str:
        """Return the page's text without its marked quotes, unless it forwards them."""
        whole: str = self._body.text()
        if FORWARDED.search(whole):
            return whole
        quoted = []
        while node := self._body.css_first(_QUOTE_NODES):
            quoted.append(node.text())
            node.decompose()
        own: str = self._body.text()
        if not own.strip():
            return whole
        quotes += quoted
        return own

    def plain(self, text: str, quotes: list[str]) -> str:
        """Return a text without its markup, which feeds and exports may have escaped."""
        if "\x1b" in text:
            text = _COLOUR_CODE.sub("", text)
        for _ in range(_MOST_LAYERS):
            is_html = _HTML.search(text) or text.startswith("<p>")
            inner = self._text_of(text, quotes).strip() if is_html else _unescaped(text)
            if inner == text:
                break
            text = inner
        return text


def without_addresses(text: str, removed: list[str]) -> str:
    """Return a text without its web and mail addresses, and append those to `removed`."""
    if not ("@" in text or "/" in text or "www." in text):
        return text
    kept = []
    done = searched = 0
    signs = _ADDRESS_SIGN if "/" in text or "www." in text else _AT_SIGN  # That is quicker.
    for sign in signs.finditer(text):
        if sign.start() < searched:
            continue
        start = max(searched, text.rfind(" ", searched, sign.start()))
        end = text.find(" ", sign.end())
        searched = end if end >= 0 else len(text)
        for address in _ADDRESS.finditer(text, start, searched):
            kept.append(text[done : address.start()])
            removed.append(address[0])
            done = address.end()
    return "".join([*kept, text[done:]])
