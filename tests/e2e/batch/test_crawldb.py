import signal
import subprocess
import sys


def test_ctrl_c_ends_a_long_statement():
    script = """if True:
        from heritrixpy.batch.crawldb import CrawlDb
        from heritrixpy.util.progress import ProgressListener
        watcher = ProgressListener()
        watcher.tick = lambda *_: print(flush=True)
        with CrawlDb.scratch() as db, db.watched(watcher, ""):
            db.run("WITH n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n")
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=-1, stderr=-1) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith(b"KeyboardInterrupt\n")
