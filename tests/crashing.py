"""Work for a process that is about to be killed. It sends word of each write it was promised."""

from tests.support import InProcess


def work(db, calls, pipe):
    memory = InProcess(db)
    pipe.send("started")
    for place, (tool, arguments) in enumerate(calls):
        memory.call(tool, **arguments)
        pipe.send(place)
    memory.close()
