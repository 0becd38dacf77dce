"""Requests to the one address that the user gave, tried again where that can help."""

import asyncio
import logging
import os
import ssl
from functools import cache
from typing import Any

import openai

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.model import ModelError

KEY_VARIABLE = "LOCAL_AGENTS_API_KEY"

PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0)  # in seconds: long enough for a server to load its model again
_TRIES_AFTER_AN_ERROR = 3  # a timeout or a server's own error is likely to come again
_LONGEST_PAUSE = 60
_BUSY = (429, 502, 503)
_QUOTED = 300

Json = dict[str, Any]

_log = logging.getLogger(__name__)


class RefusedError(ModelError):
    """The server will not take this request, however often it is sent."""

    def __init__(self, status: int, said: str) -> None:
        super().__init__(f"the server refused the request with status {status}: {said}")
        self.said = said


class ServerFailedError(ModelError):
    """The request timed out or met an error each time that it was sent."""


class UnreachableError(LocalAgentsError):
    """No call can go on, so the run stops."""


class Connection:
    """For one event loop. Unless it is `patient`, it does not wait for a server that is down."""

    def __init__(self, address: str, timeout: float) -> None:
        self.address, self._timeout = address, timeout
        self.patient, self._warned = True, False
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise BadInputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        self._client = openai.AsyncOpenAI(
            base_url=address,
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=0,
            # No proxy and no redirect may take a prompt elsewhere.
            http_client=openai.DefaultAsyncHttpxClient(
                trust_env=False, follow_redirects=False, verify=_trust()
            ),
        )
        # The client adds what OPENAI_* variables hold, which is meant for another service.
        self._headers: dict[str, str | openai.Omit] = dict.fromkeys(self._client.default_headers, openai.omit)
        self._headers |= {"Accept": "application/json", "Content-Type": "application/json"}
        self._headers["Authorization"] = f"Bearer {self._key or 'none'}"

    async def aclose(self) -> None:
        await self._client.close()

    async def request(self, path: str, body: Json | None = None) -> Json:
        """A POST if there is a body. Raises ModelError where other requests may still succeed."""
        for tries, pause in enumerate((*PAUSES, None), start=1):
            try:
                return await self._send(path, body)
            except openai.APITimeoutError:
                cause, hopeless = f"no answer came in {self._timeout:g} s (models.timeout)", True
            except openai.APIConnectionError as error:
                cause, hopeless = self._quote(str(error.__cause__ or "") or str(error)), False
                if not self.patient:
                    raise UnreachableError(
                        f"The server at {self.address} does not answer ({cause}). Start it, or correct "
                        "models.server."
                    ) from None
            except openai.APIStatusError as error:
                status, said = error.status_code, self._quote(_message_of(error))
                if status in (401, 403):
                    cure = "Correct the" if self._key else "Put its"
                    raise BadInputError(
                        f"The server at {self.address} refused access ({said}). {cure} key in {KEY_VARIABLE}."
                    ) from None
                if status < 500 and status not in (408, 429):
                    raise RefusedError(status, said) from None
                cause, hopeless = f"status {status}: {said}", status not in _BUSY
                asked = error.response.headers.get("retry-after", "")
                pause = pause and min(max(pause, int(asked) if asked.isdecimal() else 0), _LONGEST_PAUSE)
            if hopeless and (tries >= _TRIES_AFTER_AN_ERROR or pause is None):
                raise ServerFailedError(f"the server failed {tries} times: {cause}")
            if tries == _TRIES_AFTER_AN_ERROR and not self._warned:
                self._warned = True
                _log.warning(f"Waiting for the server at {self.address} ({cause})")
            await asyncio.sleep(pause or 0)
        raise UnreachableError(
            f"The server at {self.address} stays down or busy ({cause}). Start it, or lower models.parallel, "
            "then run the same command: finished calls are kept."
        )

    async def _send(self, path: str, body: Json | None) -> Json:
        options: openai.RequestOptions = {"headers": self._headers}
        try:
            if body is None:
                answer = await self._client.get(path, cast_to=object, options=options)
            else:
                answer = await self._client.post(path, cast_to=object, body=body, options=options)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise RefusedError(200, "its answer is not a JSON object")
        return answer

    def _quote(self, said: str) -> str:
        """Some servers repeat a key that they refuse."""
        return " ".join((said.replace(self._key, "[key]") if self._key else said).split())[:_QUOTED]


def _message_of(error: openai.APIStatusError) -> str:
    said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
    return str(said or error.response.reason_phrase)


@cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context()  # reading the certificates is slow
