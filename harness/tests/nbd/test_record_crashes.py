"""A crash is logged once when the server goes away, and at no other time."""

import signal
import time

import pytest

import durcut
from durcut.harness._record.upstream import DYING_SECONDS, SPARE_SECONDS

A, B = b"a" * 512, b"b" * 512


def crashes(lab):
    return len(lab.lines(type="crash"))


def write_two_and_flush_one(lab):
    client = lab.client()
    client.ask("read", 0, 1024)
    client.ask("write", 0, A)
    client.ask("flush")
    client.ask("write", 512, B)
    return client


def assert_one_honest_crash(lab):
    assert lab.client().ask("read", 0, 1024) == A + bytes(512)
    lab.stop_recorder()
    result = durcut.check(lab.history)
    assert result
    assert (result.tested.crashes, result.tested.unflushed_writes_lost) == (1, 1)


def test_kill_under_several_clients_with_requests_in_flight(lab):
    lab.serve(lab.mock("hang=4"))
    lab.record()
    clients = [write_two_and_flush_one(lab), lab.client(), lab.client(export=None)]
    clients[1].send("trim", 8192, 512)
    lab.until(lambda: lab.lines(op="discard"))
    lab.kill_server()
    assert [client.sock.recv(1) for client in clients] == [b""] * 3
    lab.serve(lab.mock())
    assert_one_honest_crash(lab)


def test_kill_while_no_client_is_connected_is_logged_without_a_restart(lab):
    lab.serve(lab.mock())
    lab.record()
    write_two_and_flush_one(lab).leave()
    lab.kill_server()
    lab.until(lambda: crashes(lab))
    lab.serve(lab.mock())
    assert_one_honest_crash(lab)


@pytest.mark.parametrize("transport", ["unix", "tcp"])
@pytest.mark.parametrize("stays", [False, True])
def test_restart_that_is_over_before_the_recorder_runs_again(lab, transport, stays):
    port = lab.free_port() if transport == "tcp" else None
    lab.serve(lab.mock(address=port), port)
    lab.record(upstream=port and f"nbd://127.0.0.1:{port}")
    client = write_two_and_flush_one(lab)
    if not stays:
        client.leave()
    lab.recorder.send_signal(signal.SIGSTOP)
    lab.kill_server()
    lab.serve(lab.mock(address=port), port)
    lab.recorder.send_signal(signal.SIGCONT)
    assert_one_honest_crash(lab)


def test_a_new_server_that_takes_the_socket_before_the_old_one_is_gone(lab):
    lab.serve(lab.mock())
    lab.record()
    write_two_and_flush_one(lab).leave()
    lab.serve(lab.mock())
    lab.until(lambda: crashes(lab))
    assert_one_honest_crash(lab)


def test_a_client_that_comes_early_waits_for_the_restart(lab):
    lab.serve(lab.mock())
    lab.record("--wait", 30)
    write_two_and_flush_one(lab).leave()
    lab.kill_server()
    lab.socket.unlink()
    lab.spawn(f"sh -c 'sleep 0.3; exec {lab.mock()}'")
    assert_one_honest_crash(lab)


def test_a_client_is_turned_away_while_the_server_stays_down(lab):
    lab.serve(lab.mock())
    lab.record("--wait", 0)
    lab.client().leave()
    lab.kill_server()
    for _ in range(3):
        with pytest.raises(ConnectionError):
            lab.client()
    assert "cannot connect" in lab.stop_recorder()
    assert crashes(lab) == 1


def test_each_of_many_restarts_is_one_crash(lab):
    lab.serve(lab.nbdkit())
    lab.record()
    for done in range(15):
        client = lab.client()
        assert crashes(lab) == done
        client.ask("write", 0, bytes([done]) * 512, fua=True)
        if done % 2:
            client.leave()
        lab.kill_server()
        lab.serve(lab.nbdkit())


@pytest.mark.parametrize("server", ["nbdkit", "qemu-nbd"])
def test_clients_that_come_and_go_are_no_crash(lab, server):
    one_at_a_time = f"qemu-nbd -t -f raw -k {lab.socket} {lab.image}"
    lab.serve(lab.nbdkit() if server == "nbdkit" else one_at_a_time)
    lab.record()
    lab.client().leave()
    lab.client().sock.close()
    lab.client(export=None).sock.close()
    time.sleep(1.5 * SPARE_SECONDS)
    assert lab.client().ask("flush") == 0
    lab.stop_recorder()
    assert crashes(lab) == 0


def test_a_server_that_turns_away_a_second_connection(lab):
    lab.serve(lab.mock("clients=1"))
    lab.record()
    client = write_two_and_flush_one(lab)
    time.sleep(2 * DYING_SECONDS)
    client.leave()
    time.sleep(DYING_SECONDS)
    client = lab.client()
    assert client.ask("read", 0, 1024) == A + B
    assert crashes(lab) == 0
    lab.kill_server()
    lab.until(lambda: crashes(lab) == 1)


def test_a_live_server_that_drops_one_connection_has_not_crashed(lab):
    lab.serve(lab.mock("drop=4"))
    lab.record()
    bystander = lab.client()
    with pytest.raises(ConnectionError):
        lab.client().ask("trim", 0, 512)
    assert bystander.ask("flush") == 0
    lab.stop_recorder()
    assert crashes(lab) == 0


def test_the_recorder_does_not_hold_up_an_orderly_shutdown(lab):
    lab.serve(lab.nbdkit())
    lab.record()
    lab.client().leave()
    lab.server.terminate()
    assert lab.server.wait(timeout=30) == 0
    lab.stop_recorder()
    assert crashes(lab) == 1
