"""An NBD server for tests, which shares no code with the product.

    mock_server.py IMAGE ADDRESS [disk=NAME] [n=N] [OPTION=VALUE]...

ADDRESS is a socket's path or a port on loopback. Each request runs in a thread of its own.

    without=flush,fua,trim,zeroes,multi-conn,go   what not to offer
    cache=private   one cache for each connection
    block=BYTES     the minimum block size, enforced, with payloads of 64 KiB at most
    jitter=1        delay requests at random, which reorders them
    errors=N        fail one request in N, leaving garbage where a write was to go
    fail=COMMAND, hang=COMMAND, drop=COMMAND, die=COMMAND
                    for that command number: fail it, never answer, close the connection, exit
    clients=1       hang up on a connection while another is open
"""

import os
import random
import socket
import struct
import sys
import threading
import time

from mock_disks import FAULTY, HONEST, SECTOR, one_in

READ, WRITE, DISC, FLUSH, TRIM, ZEROES = 0, 1, 2, 3, 4, 6
FLAGS = {"flush": 4, "fua": 8, "trim": 32, "zeroes": 64, "multi-conn": 256}
EIO, EINVAL = 5, 22


class Connection:
    def __init__(self, sock, disk, options):
        self.sock = sock
        self.file = sock.makefile("rb")
        self.disk = disk
        self.options = options
        self.without = options.get("without", "").split(",")
        self.block = int(options.get("block", SECTOR))
        self.sending = threading.Lock()

    def receive(self, layout):
        return struct.unpack(layout, self.file.read(struct.calcsize(layout)))

    def serve(self):
        with self.sock, self.file:
            try:
                if self.handshake():
                    self.transmit()
            except (OSError, struct.error):
                pass

    def handshake(self):
        self.sock.sendall(b"NBDMAGICIHAVEOPT\0\3")
        (client_flags,) = self.receive(">I")
        flags = 1 + sum(bit for name, bit in FLAGS.items() if name not in self.without)
        export = struct.pack(">QH", os.fstat(self.disk.fd).st_size, flags)
        while True:
            _, option, length = self.receive(">QII")
            self.file.read(length)
            if option == 1:
                self.sock.sendall(export + bytes(0 if client_flags & 2 else 124))
                return True
            if option == 2:
                return False
            if option != 7 or "go" in self.without:
                self.answer(option, 2**31 + 1)
                continue
            self.answer(option, 3, b"\0\0" + export)
            if "block" in self.options:
                self.answer(option, 3, struct.pack(">HIII", 3, self.block, self.block, 65536))
            self.answer(option, 1)
            return True

    def answer(self, option, kind, data=b""):
        self.sock.sendall(struct.pack(">QIII", 0x3E889045565A9, option, kind, len(data)) + data)

    def transmit(self):
        threads = []
        try:
            while True:
                _, flags, command, cookie, offset, length = self.receive(">IHHQQI")
                (data,) = self.receive(f"{length if command == WRITE else 0}s")
                if command == DISC or self.options.get("drop") == str(command):
                    return
                if self.options.get("die") == str(command):
                    os._exit(1)
                if self.options.get("hang") != str(command):
                    request = (cookie, command, flags & 1, offset, length, data)
                    threads.append(threading.Thread(target=self.reply, args=request))
                    threads[-1].start()
        finally:
            for thread in threads:
                thread.join()

    def reply(self, cookie, *request):
        self.jitter()
        error, data = self.execute(*request)
        self.jitter()
        with self.sending:
            try:
                self.sock.sendall(struct.pack(">IIQ", 0x67446698, error, cookie) + data)
            except OSError:
                return

    def jitter(self):
        if "jitter" in self.options and one_in(3):
            time.sleep(random.random() / 1000)

    def execute(self, command, fua, offset, length, data):
        disk = self.disk
        needs = {FLUSH: "flush", TRIM: "trim", ZEROES: "zeroes"}.get(command)
        if (
            needs in self.without
            or (fua and "fua" in self.without)
            or (offset | length) % self.block
            or offset + length > os.fstat(disk.fd).st_size
            or ("block" in self.options and command in (READ, WRITE) and length > 65536)
        ):
            os._exit(EINVAL)  # the client's bug, which an error reply would let it survive
        sectors = range(offset // SECTOR, (offset + length) // SECTOR)
        unlucky = "errors" in self.options and one_in(int(self.options["errors"]))
        if unlucky or self.options.get("fail") == str(command):
            if command in (WRITE, ZEROES):
                with disk.lock:
                    disk.trim(sectors)
            return EIO, b""
        if command == FLUSH:
            disk.flush()
            return 0, b""
        with disk.lock:
            if command == READ:
                return 0, b"".join(disk.read(sectors))
            if command == WRITE:
                disk.write(
                    {s: data[i * SECTOR : (i + 1) * SECTOR] for i, s in enumerate(sectors)}, fua
                )
            elif command == ZEROES:
                disk.zero(sectors, fua)
            else:
                disk.trim(sectors)
        return 0, b""


def main(image, address, *pairs):
    options = dict(pair.split("=") for pair in pairs)
    fd = os.open(image, os.O_RDWR)

    def new_disk():
        return (HONEST | FAULTY)[options.get("disk", "write-back")](fd, int(options.get("n", 1)))

    if address.isdigit():
        listener = socket.create_server(("127.0.0.1", int(address)))
    else:
        listener = socket.create_server(address, family=socket.AF_UNIX)
    shared = new_disk()
    latest = None
    while True:
        sock, _ = listener.accept()
        if "clients" in options and latest and latest.is_alive():
            sock.close()
            continue
        if address.isdigit():
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        disk = new_disk() if options.get("cache") == "private" else shared
        latest = threading.Thread(target=Connection(sock, disk, options).serve)
        latest.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
