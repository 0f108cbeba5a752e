"""A stand-in for Alibaba Cloud's OSS, TableStore and STS, all on one port.

It shares no code with Ordino's client, and checks each signature and checksum. Terraform and
OpenTofu pass the same checks, which is what shows that they are the right ones.
"""

import base64
import hashlib
import hmac
import struct
from urllib.parse import quote, quote_plus, unquote

ACCESS_KEY, SECRET_KEY = "LTAItest", "hush-secret"
PAGE = 2


def _signed(secret, text):
    return base64.b64encode(hmac.digest(secret.encode(), text.encode(), "sha1")).decode()


def _md5(data):
    return base64.b64encode(hashlib.md5(data).digest()).decode()


def _lines(headers, start):
    found = sorted((k.lower(), v) for k, v in headers.items() if k.lower().startswith(start))
    return "".join(f"{k}:{v}\n" for k, v in found if k != "x-ots-signature")


def _crc(data):
    """The remainder of a division by x^8 + x^2 + x + 1."""
    number = int.from_bytes(data) << 8
    while number > 0xFF:
        number ^= 0x107 << (number.bit_length() - 9)
    return number


def _fields(data):
    stream, found = iter(data), {}

    def number():
        return (byte := next(stream)) & 0x7F | (number() << 7 if byte & 0x80 else 0)

    for tag in stream:
        value = number()
        found[tag >> 3] = bytes(next(stream) for _ in range(value)) if tag & 7 else value
    return found


def _field(number, data):
    size = [len(data)] if len(data) < 128 else [len(data) % 128 + 128, len(data) // 128]
    return bytes([number * 8 + 2, *size]) + data


def _cells(row, is_deleted):
    assert row[:5] == b"u\0\0\0\1"
    rest, cells, crcs = row[5:], {}, []
    while (rest := rest.removeprefix(b"\2")).startswith(b"\3\4"):
        (size,) = struct.unpack_from("<I", rest, 2)
        name, rest = rest[6 : 6 + size], rest[6 + size :]
        tag, size, kind, length = struct.unpack_from("<BIBI", rest)
        assert (tag, kind, size) == (5, 3, length + 5)
        value, rest = rest[5 : 5 + size], rest[5 + size :]
        crcs.append(_crc(name + value))
        assert rest[:2] == bytes([10, crcs[-1]])
        cells[name.decode()], rest = value[5:].decode(), rest[2:]
    assert rest == b"\x08" * is_deleted + bytes([9, _crc(bytes([*crcs, is_deleted]))])
    return cells


def _row(key, columns):
    row, crcs = b"u\0\0\0", []
    for tag, cells, time in ((1, {"LockID": key}, b""), (2, columns, struct.pack("<Q", 10**12))):
        row += bytes([tag])
        for name, text in cells.items():
            value = struct.pack("<BI", 3, len(text.encode())) + text.encode()
            crcs.append(_crc(name.encode() + value + time))
            row += struct.pack("<BBI", 3, 4, len(name)) + name.encode()
            row += struct.pack("<BI", 5, len(value)) + value + (time and b"\7" + time)
            row += bytes([10, crcs[-1]])
    return row + bytes([9, _crc(bytes([*crcs, 0]))])


def oss_error(status, code, more=""):
    text = f"<Error><Code>{code}</Code><Message>No.</Message>{more}</Error>"
    return status, text.encode(), {"Content-Type": "application/xml"}


def table_error(status, code):
    return status, _field(1, code.encode()) + _field(2, b"No.")


class Alibaba:
    """It has the bucket `states` and the table `locks`."""

    def __init__(self):
        self.objects, self.rows, self.requests, self.roles = {}, {}, [], []
        self.secrets = {(ACCESS_KEY, ""): SECRET_KEY}
        """By a key's ID and its security token."""
        self.before = self.after = lambda request: None
        """Each may give an answer in place of the right one."""

    def __call__(self, request):
        self.requests.append(request)
        if answer := self.before(request):
            return answer
        if "x-ots-date" in request.headers:
            answer = self._table(request)
        else:
            answer = self._sts(request) if request.path == "/" else self._bucket(request)
        return self.after(request) or answer

    def _sts(self, request):
        fields = request.query | request.form
        given = fields.pop("Signature")
        # The Go library sends this one empty, and the server that we run on drops what is empty.
        for extra in ({}, {"SignatureType": ""}):
            pairs = sorted((fields | extra).items())
            query = "&".join(f"{name}={quote(value, safe='')}" for name, value in pairs)
            text = f"{request.method}&%2F&{quote(query, safe='')}"
            secret = self.secrets.get((fields["AccessKeyId"], fields.get("SecurityToken", "")))
            if given == _signed(f"{secret}&", text):
                break
        else:
            message = f"It is not matched. server string to sign is:{text}"
            return 400, {"Code": "SignatureDoesNotMatch", "Message": message}
        assert (fields["Action"], fields["Version"]) == ("AssumeRole", "2015-04-01")
        self.roles.append(fields)
        id, token = f"STS.{len(self.roles)}", f"hush/token+{len(self.roles)}"
        self.secrets[id, token] = "hush-borrowed"
        key = {"AccessKeyId": id, "AccessKeySecret": "hush-borrowed", "SecurityToken": token}
        return 200, {"Credentials": key}

    def _bucket(self, request):
        headers, (bucket, _, name) = request.headers, unquote(request.path[1:]).partition("/")
        id, _, given = headers["Authorization"].removeprefix("OSS ").partition(":")
        parts = [headers.get(each, "") for each in ("Content-MD5", "Content-Type", "Date")]
        text = "\n".join([request.method, *parts, f"{_lines(headers, 'x-oss-')}/{bucket}/{name}"])
        secret = self.secrets.get((id, headers.get("x-oss-security-token", "")), "")
        # A HEAD is signed with ?objectMeta, which has no value and so does not get here.
        if given != _signed(secret, text + "?objectMeta" * (request.method == "HEAD")):
            return oss_error(403, "SignatureDoesNotMatch", f"<StringToSign>{text}</StringToSign>")
        if bucket != "states":
            return oss_error(404, "NoSuchBucket")
        if not name:
            return 200, self._page(request.query.get("prefix", ""), request.query.get("marker", ""))
        if request.method == "PUT":
            assert headers.get("Content-MD5") in (None, _md5(request.body))
            self.objects[name] = request.body
            return 200, b""
        if request.method == "DELETE":
            self.objects.pop(name, None)
            return 204, b""
        if request.method == "HEAD":
            return 200 if name in self.objects else 404, b""
        return (200, self.objects[name]) if name in self.objects else oss_error(404, "NoSuchKey")

    def _page(self, prefix, marker):
        names = [quote_plus(n) for n in sorted(self.objects) if n.startswith(prefix) and n > marker]
        text = "".join(f"<Contents><Key>{name}</Key></Contents>" for name in names[:PAGE])
        text += f"<IsTruncated>{str(len(names) > PAGE).lower()}</IsTruncated>"
        if len(names) > PAGE:
            text += f"<NextMarker>{names[PAGE - 1]}</NextMarker>"
        return f"<ListBucketResult>{text}</ListBucketResult>".encode()

    def _table(self, request):
        headers, action, fields = request.headers, request.path[1:], _fields(request.body)
        key = headers["x-ots-accesskeyid"], headers.get("x-ots-ststoken", "")
        text = f"/{action}\nPOST\n\n{_lines(headers, 'x-ots-')}"
        if headers["x-ots-signature"] != _signed(self.secrets.get(key, ""), text):
            return table_error(403, "OTSAuthFailed")
        assert headers["x-ots-contentmd5"] == _md5(request.body)
        if fields[1] != b"locks":
            return table_error(404, "OTSObjectNotExist")
        if action == "DescribeTable":
            meta = _field(1, b"locks") + _field(2, _field(1, b"LockID") + b"\x10\2")
            throughput = _field(1, b"\x08\0\x10\0") + b"\x10\0"
            options, is_active = _field(3, b"\x08\1\x10\1\x28\1"), b"\x20\1"
            return 200, _field(1, meta) + _field(2, throughput) + options + is_active
        cells = _cells(fields[2], action == "DeleteRow")
        name, used = cells.pop("LockID"), _field(1, _field(1, b"\x08\1\x10\1"))
        if action == "GetRow":
            assert fields[5] == 1
            return 200, used + _field(2, _row(name, self.rows[name]) if name in self.rows else b"")
        if not self._holds(_fields(fields[3]), self.rows.get(name)):
            return table_error(403, "OTSConditionCheckFail")
        self.rows.pop(name, None)
        if action == "PutRow":
            self.rows[name] = cells
        return 200, used

    def _holds(self, condition, row):
        if 2 in condition:
            kind, test = _fields(condition[2]).values()
            comparator, column, value, must_exist, _ = _fields(test).values()
            assert (kind, comparator, value[:5]) == (1, 1, struct.pack("<BI", 3, len(value) - 5))
            text = (row or {}).get(column.decode())
            if must_exist if text is None else text != value[5:].decode():
                return False
        return (True, row is not None, row is None)[condition[1]]
