"""Raw mails for the tests of the mail parser, put together by hand so that they can be malformed."""

import base64
import struct
import zlib

from makegood.gateways.channels.mail.parsing import parse

SERVER = "mx.shop.example"
HEADERS = {"From": "Anna <anna@customer.example>", "To": "help@shop.example", "Subject": "Kettle"}


def encoded(value):
    return value if isinstance(value, bytes) else value.encode()


def part(body, content_type="text/plain; charset=utf-8", **headers):
    fields = {"Content-Type": content_type} | {name.replace("_", "-"): it for name, it in headers.items()}
    lines = [encoded(name) + b": " + encoded(it) + b"\r\n" for name, it in fields.items() if it is not None]
    return b"".join(lines) + b"\r\n" + encoded(body)


def letter(body="It broke.", content_type="text/plain; charset=utf-8", above="", **headers):
    return encoded(above) + part(body, content_type, **(HEADERS | headers))


def multipart(subtype, *parts):
    """The body and the content type, for `letter` or `part`."""
    boundary = b"b%d" % zlib.crc32(b"".join(parts))
    body = b"".join(b"--%s\r\n%s\r\n" % (boundary, it) for it in parts) + b"--%s--\r\n" % boundary
    return body, f"multipart/{subtype}; boundary={boundary.decode()}"


def attachment(data, name, content_type="application/octet-stream", **headers):
    headers = {"Content_Disposition": f'attachment; filename="{name}"'} | headers
    return part(base64.encodebytes(data), content_type, Content_Transfer_Encoding="base64", **headers)


def png(width, height):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT" + zlib.compress(bytes((width + 1) * height)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND")


def read(*arguments, **headers):
    return parse(letter(*arguments, **headers), authserv=SERVER)
