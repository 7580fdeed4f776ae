"""A go-between for RTSP over TCP that can lose or change the video's RTP packets."""

import select
import socket

from tests.support.login_gate import serving


def rtp_relay(port, edit):
    """A context manager that gives the relay's own port. `edit(packet)` returns the packet to pass on, or None."""

    def handle(viewer):
        with socket.create_connection(("127.0.0.1", port)) as server:
            while True:
                if viewer in select.select([viewer, server], [], [])[0]:
                    data, receiver = viewer.recv(1 << 16), server
                elif server.recv(1, socket.MSG_PEEK) == b"$":
                    # RFC 2326, 10.12: a dollar, the channel, two bytes of length, and the packet.
                    head = server.recv(4, socket.MSG_WAITALL)
                    packet = server.recv(int.from_bytes(head[2:]), socket.MSG_WAITALL)
                    if head[1] == 0 and (packet := edit(packet)) is None:
                        continue
                    data, receiver = head + packet, viewer
                else:
                    data, receiver = server.recv(1), viewer
                if not data:
                    return
                receiver.sendall(data)

    return serving(handle)
