"""The rows of a table in TableStore, whose primary key is the string LockID.

The vendor's `tablestore` package needs protobuf below 6, which Ordino cannot use. So the three
calls are made here, with the field numbers of the API's messages.
"""

import base64
import hashlib
import time
from typing import Any

import httpx
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from ordino.external.backends import alibaba_rows
from ordino.external.backends.alibaba import Account, endpoint_url, refusal, signature
from ordino.external.backends.service import Answer, ServiceError
from ordino.external.backends.settings import Settings

_ANY_ROW, _NO_ROW = 0, 2
_ONE_COLUMN = _EQUALS = 1
_BUSY = (b"OTSRowOperationConflict", b"OTSNotEnoughCapacityUnit", b"OTSTableNotReady")
_PAUSES = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)


def _varint(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
    )


def _message(*fields: int | bytes | None) -> bytes:
    """In protobuf. The fields are numbered from 1."""
    encoded = b""
    for number, value in enumerate(fields, 1):
        if isinstance(value, bytes):
            encoded += _varint(number << 3 | 2) + _varint(len(value)) + value
        elif value is not None:
            encoded += _varint(number << 3) + _varint(value)
    return encoded


def _byte_fields(message: bytes) -> dict[int, bytes]:
    try:
        fields: Any = UnknownFieldSet(Empty.FromString(message))
    except DecodeError:
        return {}
    return {each.field_number: each.data for each in fields if isinstance(each.data, bytes)}


class Table:
    def __init__(self, account: Account, settings: Settings) -> None:
        self._account, self._name = account, settings["tablestore_table"].encode()
        self._url = endpoint_url(settings["tablestore_endpoint"], "tablestore_endpoint")
        first_label = httpx.URL(self._url).host.partition(".")[0]
        self._instance = settings.get("tablestore_instance_name", first_label)

    def get(self, row: str, column: str) -> bytes:
        """Empty if there is none."""
        key, versions = alibaba_rows.encode({"LockID": row.encode()}, {}), 1
        answer = self._call("GetRow", _message(self._name, key, column.encode(), None, versions))
        return alibaba_rows.column((answer or {}).get(2, b""), column)

    def put(self, row: str, column: str, text: bytes, *, only_new: bool = False) -> bool:
        """Whether it was written."""
        cells = alibaba_rows.encode({"LockID": row.encode()}, {column: text})
        condition = _message(_NO_ROW if only_new else _ANY_ROW)
        return self._call("PutRow", _message(self._name, cells, condition)) is not None

    def delete(self, row: str, *, only_with: tuple[str, bytes] | None = None) -> None:
        """`only_with` is a column, and the text that it must have."""
        key, test = alibaba_rows.encode({"LockID": row.encode()}, {}, is_deleted=True), None
        if only_with:
            column, text = only_with[0].encode(), alibaba_rows.string(only_with[1])
            must_exist = only_latest = True
            test = _message(_ONE_COLUMN, _message(_EQUALS, column, text, must_exist, only_latest))
        self._call("DeleteRow", _message(self._name, key, _message(_ANY_ROW, test)))

    def _call(self, action: str, request: bytes) -> dict[int, bytes] | None:
        """None if the request's condition does not hold."""
        for pause in (*_PAUSES, 0):
            answer = self._send(action, request)
            fields = _byte_fields(answer.content)
            if answer.status < 300:
                if 1 not in fields:  # Every answer tells the capacity that it has used.
                    raise ServiceError("the answer is not what TableStore gives")
                return fields
            if fields.get(1) == b"OTSConditionCheckFail":
                return None
            if fields.get(1) not in _BUSY:
                break
            time.sleep(pause)
        code, message = (fields.get(number, b"").decode(errors="replace") for number in (1, 2))
        raise refusal(answer.status, code, message)

    def _send(self, action: str, request: bytes) -> Answer:
        key, digest = self._account.key(), hashlib.md5(request, usedforsecurity=False).digest()
        headers = {
            "x-ots-accesskeyid": key.access_key_id,
            "x-ots-apiversion": "2015-12-31",
            "x-ots-contentmd5": base64.b64encode(digest).decode(),
            "x-ots-date": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime()),
            "x-ots-instancename": self._instance,
            **({"x-ots-ststoken": key.security_token} if key.security_token else {}),
        }
        lines = "".join(f"{name}:{value}\n" for name, value in sorted(headers.items()))
        headers["x-ots-signature"] = signature(key.access_key_secret, f"/{action}\nPOST\n\n{lines}")
        return self._account.call("POST", f"{self._url}/{action}", content=request, headers=headers)
