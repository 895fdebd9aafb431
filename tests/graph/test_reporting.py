import sys
import textwrap

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tf_util as U
from tests.support import loopback_only, run
from tf_util.core.backend import tf
from tf_util.errors import SessionError


def test_display_var_info_counts_biases_and_leaves_adam_out(graph, capsys):
    hidden = U.dense(tf.zeros([1, 1000]), 20, "Adamant")
    tf.train.AdamOptimizer().minimize(tf.reduce_sum(U.fc_net(hidden, [1], None)))
    U.display_var_info(_vars=tf.global_variables())
    assert capsys.readouterr().out.splitlines() == [
        "  Adamant/w:0       [1000, 20]  20,000 parameters",
        "  0/dense/kernel:0  [20, 1]  20 parameters",
        "Total model parameters: 20,041 (0.02 million)",
    ]


def test_file_writer_holds_the_sessions_graph(tmp_path):
    with tf.Graph().as_default() as graph:
        tf.constant(1, name="marker")
    sess = tf.Session(graph=graph)
    U.file_writer(tmp_path / "new run", sess=sess).close()
    sess.close()
    written = EventAccumulator(str(tmp_path / "new run")).Reload().Graph()
    assert [node.name for node in written.node] == ["marker"]


def test_file_writer_needs_a_session(graph, tmp_path):
    with pytest.raises(SessionError, match="file_writer"):
        U.file_writer(tmp_path)


def test_tensorboard_serves_the_folder_on_loopback_alone(sess, tmp_path):
    U.file_writer(tmp_path / "my logs" / "first").close()
    client = """
        import json, socket, sys, time, urllib.request
        import tf_util as U

        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        process, runs = U.launch_tensorboard_in_background(sys.argv[1], port=6123), []
        try:
            deadline = time.monotonic() + 200
            while not runs and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.2)
                try:
                    runs = json.load(opener.open("http://127.0.0.1:6123/data/runs"))
                except OSError:
                    pass
            # A server bound to every interface would answer at this other loopback address too.
            print("runs:", runs, "elsewhere:", socket.socket().connect_ex(("127.0.0.2", 6123)) == 0)
        finally:
            process.terminate()
            process.wait()
    """
    command = [sys.executable, "-c", textwrap.dedent(client), tmp_path / "my logs"]
    result = run(loopback_only(command))
    assert "runs: ['first'] elsewhere: False" in result.stdout, result.stderr
