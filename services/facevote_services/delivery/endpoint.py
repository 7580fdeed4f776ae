"""Posting one event to an HTTP endpoint, signed as Standard Webhooks specifies."""

import asyncio
import base64
import contextlib
import hmac
import ssl
import time
from email.utils import parsedate_to_datetime

import httpx
import msgspec

from facevote.config.delivery import WebhookConfig, signing_key
from facevote.events import Event
from facevote_services.delivery.network import cause_of, tls_context
from facevote_services.delivery.outbox import DeliveryError

ABOUT_THE_EVENT = frozenset({400, 409, 413, 422})
"""Statuses that can be a verdict on one event. Any other failure is the endpoint's, and could end tomorrow."""
LONGEST_RETRY_AFTER_S = 3600
MAX_REPLY_BYTES = 2**16


def retry_after_s(header: str, now_s: float) -> float:
    """The wait that a `Retry-After` header asks for, as seconds or as a date (RFC 9110, 10.2.3)."""
    try:
        wait_s = int(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - now_s
    except (ValueError, OverflowError):
        return 0
    return min(max(wait_s, 0), LONGEST_RETRY_AFTER_S)


class Endpoint:
    """Uses httpx's bare transport, which follows no redirect, takes no proxy from the environment and logs no URL."""

    def __init__(self, config: WebhookConfig) -> None:
        url = httpx.URL(config.url.get_secret_value())
        self._url = url.copy_with(userinfo=b"")
        self._key = signing_key(config.secret) if config.secret else None
        self._timeout_s = config.timeout_s
        self._headers = httpx.Headers({"content-type": "application/json", "user-agent": "facevote"})
        if url.userinfo:
            login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            self._headers["authorization"] = f"Basic {login}"
        self._headers.update({name: value.get_secret_value() for name, value in config.headers.items()})
        # Plain HTTP gets a context that trusts nothing, which saves loading the system's certificates.
        context = tls_context(config.ca_file) if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._transport = httpx.AsyncHTTPTransport(verify=context, trust_env=False)

    async def post(self, event: Event, service_id: str) -> int | None:
        """None if the event is accepted, or the status that refused it. Raises if the endpoint is at fault."""
        try:
            response = await self._exchange(self._request(event, service_id))
        except (httpx.TransportError, OSError) as error:
            raise DeliveryError(cause_of(error)) from None
        if response.is_success:
            return None
        if response.status_code in ABOUT_THE_EVENT:
            return response.status_code
        advice = " (redirects are not followed; give the final address)" if response.is_redirect else ""
        wait_s = retry_after_s(response.headers.get("retry-after", ""), time.time())
        raise DeliveryError(f"answered {response.status_code}{advice}", wait_s)

    async def disconnect(self) -> None:
        """Close the open connection. The next post makes a new one."""
        await self._transport.aclose()

    def _request(self, event: Event, service_id: str) -> httpx.Request:
        body = msgspec.json.encode(event)
        identity, timestamp = f"msg_{service_id}_{event.seq}", str(int(time.time()))
        headers = self._headers.copy()
        headers.update({"webhook-id": identity, "webhook-timestamp": timestamp})
        if self._key:
            digest = hmac.digest(self._key, f"{identity}.{timestamp}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        return httpx.Request("POST", self._url, headers=headers, content=body)

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        async with asyncio.timeout(self._timeout_s):
            response = await self._transport.handle_async_request(request)
        # The status has decided. The body is read only so that the connection can be used again.
        with contextlib.suppress(httpx.TransportError, OSError):
            async with contextlib.aclosing(response), asyncio.timeout(1):
                async for _ in response.aiter_raw():
                    if response.num_bytes_downloaded > MAX_REPLY_BYTES:
                        break
        return response
