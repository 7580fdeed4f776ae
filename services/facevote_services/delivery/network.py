"""What both kinds of destination need to connect: TLS settings, and words for a failure."""

import os
import ssl
from pathlib import Path

from facevote_services.delivery.outbox import DeliveryError


def tls_context(ca_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None) -> ssl.SSLContext:
    """Verifies the server's certificate and name. It reads files, so call it off the event loop."""
    setting = "ca_file"
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            setting = "cert_file and key_file"
            # Without a password, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(cert_file, key_file, password="")
    except OSError as error:
        cause = "not unencrypted PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise DeliveryError(f"cannot load {setting}: {cause}") from None
    return context


def cause_of(error: BaseException) -> str:
    """Why a connection failed. The exception's own text is not used, since it can quote the address."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is not trusted, has expired or is for another name (see ca_file)"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})"
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, OSError) and error.errno:
        # The resolver's codes are negative, and unknown to strerror.
        return os.strerror(error.errno) if error.errno > 0 else str(error.strerror)
    inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    return cause_of(inner) if inner else f"the connection failed ({type(error).__name__})"
