"""Our gRPC client, against grpcio's server and against that of a real provider."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from support import tools

from ordino.base.addresses import ProviderSource
from ordino.external.providers import channel as channel_module
from ordino.external.providers.channel import (
    INTERNAL,
    OK,
    UNAVAILABLE,
    UNIMPLEMENTED,
    Channel,
    Reply,
)

LARGE = bytes(range(256)) * 20_000


@pytest.fixture
def port():
    def refuse(request, context):
        context.abort(grpc.StatusCode.INTERNAL, request.decode())

    handlers = {
        "Echo": grpc.unary_unary_rpc_method_handler(lambda request, _: request),
        "Refuse": grpc.unary_unary_rpc_method_handler(refuse),
        "Repeat": grpc.unary_stream_rpc_method_handler(lambda request, _: iter([request] * 40)),
    }
    options = {
        "grpc.max_receive_message_length": -1,
        "grpc.max_concurrent_streams": 4,
        "grpc.max_metadata_size": 1 << 20,
    }
    server = grpc.server(
        ThreadPoolExecutor(8),
        [grpc.method_handlers_generic_handler("test", handlers)],
        options=[*options.items()],
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield port
    server.stop(None).wait()


def talk(port, story):
    async def main():
        channel = await Channel.open(socket.AF_INET, ("127.0.0.1", port))
        try:
            return await asyncio.wait_for(story(channel), 60)
        finally:
            channel.close()

    return asyncio.run(main())


def test_more_calls_than_the_server_takes_at_once_get_their_own_replies(port):
    messages = [b"", LARGE, *(b"%d" % n * n for n in range(200)), LARGE[::-1]]

    async def story(channel):
        return await asyncio.gather(*(channel.call("/test/Echo", each) for each in messages))

    assert talk(port, story) == [Reply(OK, message=each) for each in messages]


def test_a_blocking_call_serves_the_others_meanwhile(port):
    async def story(channel):
        other = channel.call("/test/Echo", LARGE)
        return channel.call_blocking("/test/Echo", LARGE[::-1]).message, (await other).message

    assert talk(port, story) == (LARGE[::-1], LARGE)


def test_a_stream_outlasts_our_window(port, monkeypatch):
    monkeypatch.setattr(channel_module, "_OUR_WINDOW", 1 << 17)
    received = []
    reply = talk(port, lambda c: c.call("/test/Repeat", LARGE[:50_000], received.append))
    assert (reply, received) == (Reply(OK), [LARGE[:50_000]] * 40)


def test_each_failure_has_its_own_status_and_text(port):
    texts = ["größer als 100 %", "again", "again", "x" * 40_000, "again"]

    async def story(channel):
        replies = []
        for text in texts:
            replies.append(await channel.call("/test/Refuse", text.encode()))
            assert (await channel.call("/test/Echo", b"fine")).message == b"fine"
        return replies, await channel.call("/test/Missing", LARGE)

    refused, missing = talk(port, story)
    assert refused == [Reply(INTERNAL, text) for text in texts]
    assert missing.status == UNIMPLEMENTED


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (b"", "connection"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "not HTTP/2"),
        (b"\0\0\1\1\5\0\0\0\1\xff", "not HTTP/2"),
        (b"\0\0\1\4\0\0\0\0\0\0", "not HTTP/2"),
        (b"\0\0\4\3\0\0\0\0\1\0\0\0\2", "gave up"),
        (b"\0\0\x08\7\0\0\0\0\0" + bytes(8), "shutting down"),
    ],
)
def test_a_server_that_fails_ends_the_call(answer, words):
    def serve():
        with listener.accept()[0] as peer:
            peer.recv(1 << 16)
            peer.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve).start()
        reply = talk(listener.getsockname()[1], lambda channel: channel.call("/test/Echo"))
    assert reply.status == UNAVAILABLE and words in reply.detail


@pytest.mark.tools
def test_large_values_reach_a_real_provider_and_come_back(folder):
    source = ProviderSource("registry.opentofu.org", "hashicorp", "null")
    folder.install({source: []}, tools.mirror())
    texts = [str(n) * 1_000_000 for n in range(10)]

    async def story(providers):
        provider = await providers.start(source)
        creating = (folder.create(provider, "null_resource", triggers={"a": t}) for t in texts)
        return await asyncio.gather(*creating)

    made = [each.object.value.entries["triggers"].entries["a"].data for each in folder.run(story)]
    assert made == texts
