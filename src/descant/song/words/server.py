"""The lyricist on a chat server: it is asked for every line, then again for those that fail."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from descant.config import Config
from descant.errors import Advice, DescantError, warn
from descant.language.spelling import spoken
from descant.music.song import Song
from descant.progress import report, report_words
from descant.song.words.brief import TASK, Brief, Lyricist, has_phrase
from descant.song.words.check import Checker, Severity, listed
from descant.song.words.exchange import offered, repair_text, request_text

REQUESTS = 4  # at most, for one take or one list of suggestions
RETRIES = 2  # of each, when the server is busy or can't be reached
VERSIONS = 3  # of a line that failed
_CONNECT_SECONDS = 10
_NO_ANSWER = re.compile(  # an apology or a question, where numbered lines were asked for
    r"(?i)\W*(?:(?:I['’]m |I am )?sorry|I apologi[sz]e|unfortunately)\b.{0,12}\bI"
    r"(?: can['’]?t| cannot| won['’]t|(?:['’]m| am) (?:not |un)able)"
    r"|(?=[^\n\d]*\b(?:song|lyrics)\b)[^\n]*\?\s*\Z"
)
_HEADERS = "host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"


class ServerLyricist(Lyricist):
    def __init__(self, config: Config, temperature: float) -> None:
        self.chat = Chat(config, temperature)

    def write(self, brief: Brief) -> Song:
        checker, texts = Checker(brief), dict[int, str]()
        asked, request = brief.wanted, request_text(brief)

        for done in range(REQUESTS):
            report(TASK, done, REQUESTS)
            versions = {index: [text] for index, text in texts.items()}
            for index, new in offered(self.chat.ask(request), brief.song, asked).items():
                versions.setdefault(index, []).extend(new[: 2 * VERSIONS])
            texts = checker.best(versions)
            if not texts:
                raise self.chat.failure("sent no lyrics", self.chat.reply)
            failing = [x for x in checker.faults(texts) if x.severity > Severity.SLIGHT]
            asked = sorted({fault.line for fault in failing})
            report_words(brief.with_lines({i: texts[i] for i in texts if i not in asked}).written)
            if not failing:
                break
            request = repair_text(listed(failing), VERSIONS)
        report(TASK, REQUESTS, REQUESTS)
        return brief.with_lines(self._settled(checker, texts)).song

    def _settled(self, checker: Checker, texts: dict[int, str]) -> dict[int, str]:
        """What is sung. A line that can't be gets a stand-in, so that the others aren't lost."""
        brief = checker.brief
        if brief.hook is not None:
            faults = checker.faults(texts, [brief.hook])
            is_barred = any(fault.severity is Severity.BARRED for fault in faults)
            if is_barred or not has_phrase(texts[brief.hook], brief.song.title):
                texts = texts | {brief.hook: brief.song.title}
        failing = [fault for fault in checker.faults(texts) if fault.severity > Severity.SLIGHT]
        barred = {fault.line: fault for fault in failing if fault.severity is Severity.BARRED}
        unfit = f"didn't fit these lines in {REQUESTS} requests"
        if len(barred) == len(brief.wanted):
            cause = f"{unfit}:{listed(barred.values())}\nTry again, or try a larger model"
            raise self.chat.failure(cause)
        if barred:
            warn(
                f"The server {unfit}, so they keep their old words or sing la:"
                f"{listed(barred.values())}\n",
                Advice("Write them again", command="revise --line"),
            )
        if sung := [fault for fault in failing if fault.line not in barred]:
            warn(f"These are the best lines that the server found:{listed(sung)}")
        return texts | {index: brief.stand_in(index) for index in barred}

    def suggest(self, brief: Brief, count: int) -> list[str]:
        checker, (index, *_) = Checker(brief), brief.wanted
        request, texts = request_text(brief, suggestions=count + count // 2), list[str]()
        for done in range(REQUESTS):
            report(TASK, done, REQUESTS)
            texts += offered(self.chat.ask(request), brief.song, [index]).get(index, [])
            if not texts:
                raise self.chat.failure("sent no lyrics", self.chat.reply)
            faults = {text: checker.faults({index: text}, [index]) for text in texts}
            fitting = {tuple(spoken(text)) for text in texts if not faults[text]}
            if len(fitting) >= count:
                break
            failing = [fault for own in faults.values() for fault in own][-count:]
            request = repair_text(listed(failing), count) if failing else f"Give {count} more."
        report(TASK, REQUESTS, REQUESTS)
        return texts


class Chat:
    """One conversation. Every failure is a DescantError that never holds the key."""

    def __init__(self, config: Config, temperature: float) -> None:
        self.config, self.url = config, urlsplit(config.lyrics_server or "")
        self.key = os.environ.get(config.key_variable, "").strip()
        if not re.fullmatch("[!-~]*", self.key):
            raise DescantError(f"{config.key_variable} has characters that no key has.")
        self.temperature = openai.omit if temperature == 1 else min(temperature, 2)
        self.messages: list[Any] = []
        self.reply, self.was_cut = "", False

    def ask(self, request: str) -> str:
        """The reply. If it was cut short, it is without its unfinished line."""
        self.messages.append({"role": "user", "content": request})
        try:
            if fault := getattr(completion := self._complete(), "error", None):
                raise self.failure("failed", _said(fault))
            choice = completion.choices[0]
            message, self.was_cut = choice.message, choice.finish_reason == "length"
            if message.refusal or choice.finish_reason == "content_filter":
                raise self.failure("refused the request", message.refusal or "")
            parts: Any = message.content or ""
            text = parts if isinstance(parts, str) else "".join(x.get("text", "") for x in parts)
        except openai.APITimeoutError:
            advice = Advice("Allow it longer", command="config --lyrics-timeout SECONDS")
            waited = f"didn't answer within {self.config.lyrics_timeout:g} seconds"
            raise self.failure(waited, "", advice) from None
        except (openai.APIConnectionError, httpx2.InvalidURL):
            raise self.failure("can't be reached. Check that it is running") from None
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
            raise self.failure("didn't answer as a chat server does. Check its URL") from None
        self.reply = text.rpartition("\n")[0] if self.was_cut else text
        if _NO_ANSWER.match(text) and len(text.strip().split("\n\n")) < 3:
            raise self.failure("sent no lyrics", text)
        self.messages.append({"role": "assistant", "content": self.reply or "..."})
        return self.reply

    def failure(self, what: str, said: str = "", *advice: Advice) -> DescantError:
        cause = f"The chat server at {self.url.netloc} {what}."
        if self.key:
            cause, said = (text.replace(self.key, "[key]") for text in (cause, said))
        cause += " Its reply was cut short: raise its limit on tokens." * self.was_cut
        quoted = f" It said: {' '.join(said.split())[:200]!r}" if said.strip() else ""
        return DescantError(cause + quoted, *advice, option="lyrics_server")

    def _complete(self) -> Any:
        url, seconds = self.url, self.config.lyrics_timeout
        with openai.OpenAI(
            base_url=url._replace(path=url.path.rstrip("/") or "/v1").geturl(),
            api_key="unused",
            timeout=httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            max_retries=RETRIES,
            http_client=_Connection(self.key, url.hostname or ""),
        ) as client:
            model = self.config.lyrics_model or ""
            create = client.chat.completions.create
            return create(model=model, messages=self.messages, temperature=self.temperature)

    def _refusal(self, error: openai.APIStatusError) -> DescantError:
        status, variable = error.status_code, self.config.key_variable
        if status in (401, 403):  # Its own words may quote a part of the key.
            needs = f"wants a key. Set the environment variable {variable}"
            return self.failure(f"rejected the key in {variable}" if self.key else needs)
        if 300 <= status < 400:
            return self.failure("sent the request elsewhere, and descant follows no redirect")
        causes = {
            404: f"has no model {self.config.lyrics_model!r}, or no chat service at that URL",
            429: "is limiting the rate of requests, or the account's quota is spent",
        }
        return self.failure(causes.get(status, f"failed with status {status}"), _said(error.body))


def _said(error: object) -> str:
    return str(error.get("message", "") if isinstance(error, dict) else error)


class _Connection(httpx2.Client):
    """It sends this key, and nothing that the client found in the environment for OpenAI's own."""

    def __init__(self, key: str, host: str) -> None:
        is_local = host in ("localhost", "::1") or host.startswith("127.")  # so needs no proxy
        super().__init__(follow_redirects=False, trust_env=not is_local)
        self.authorization = {"Authorization": f"Bearer {key}"} if key else {}

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        kept = {name: x for name, x in request.headers.items() if name in _HEADERS}
        request.headers = httpx2.Headers(kept | self.authorization)
        try:
            return super().send(request, **options)
        except httpx2.ReadTimeout:
            raise openai.APITimeoutError(request) from None  # which the client doesn't retry
