from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tracker.jobs import core
from tracker.jobs.core import Job, Mail

PATIENCE = st.sampled_from([1, 2, 5, 60])
has_live_jobs = precondition(lambda self: self.live())


class Agent(RuleBasedStateMachine):
    """Unlike the core, the model is edge-triggered: a change queues an event in place of the last one."""

    def __init__(self):
        super().__init__()
        self.now, self.mail, self.jobs = 1000.0, Mail(), {}
        self.queued, self.overdue, self.is_silent, self.held = {}, set(), False, 0
        self.endings = Counter()

    def live(self):
        return [job for job in self.jobs.values() if job.is_live]

    def all(self):
        return list(self.jobs.values())

    def hearable(self):
        return {key: state for key, state in self.queued.items() if not self.jobs[key].is_awaited}

    def hear(self, batch, expected):
        assert sorted((job.id, job.state(self.now)) for job in batch) == sorted(expected.items())
        for key, state in expected.items():
            self.queued.pop(key, None)
            self.endings[key] += state in (core.COMPLETED, core.FAILED)

    def change(self, job, event=None):
        self.jobs[job.id] = job
        self.overdue.discard(job.id)
        self.queued.pop(job.id, None)
        if event:
            self.queued[job.id] = event

    @rule(patience=PATIENCE, is_awaited=st.booleans())
    def spawn(self, patience, is_awaited):
        job = Job(f"j{len(self.jobs)}", len(self.jobs) + 1, "s", self.now, 0, 0, is_awaited=is_awaited)
        self.change(job.with_patience(patience, self.now))

    @rule(seconds=st.sampled_from([0.5, 1, 2, 60, 1800]))
    def wait(self, seconds):
        self.now += seconds
        for job in self.live():
            if job.due <= self.now and job.id not in self.overdue:
                self.overdue.add(job.id)
                self.queued[job.id] = core.OVERDUE

    @has_live_jobs
    @rule(data=st.data(), code=st.sampled_from([0, 0, 1, None]), timed_out=st.booleans())
    def end(self, data, code, timed_out):
        job = data.draw(st.sampled_from(self.live()))
        event = core.COMPLETED if code == 0 and not timed_out else core.FAILED
        self.change(job._replace(ended=self.now, exit_code=code, timed_out=timed_out), event)

    @has_live_jobs
    @rule(data=st.data(), has_ended=st.booleans())
    def kill(self, data, has_ended):
        job = data.draw(st.sampled_from(self.live()))
        self.change(job._replace(was_killed=True, ended=self.now if has_ended else None, exit_code=143))

    @has_live_jobs
    @rule(data=st.data(), patience=PATIENCE)
    def set_patience(self, data, patience):
        self.change(data.draw(st.sampled_from(self.live())).with_patience(patience, self.now))

    @precondition(lambda self: any(job.is_awaited for job in self.all()))
    @rule(data=st.data(), was_cancelled=st.booleans())
    def return_from_spawn(self, data, was_cancelled):
        job = data.draw(st.sampled_from([job for job in self.all() if job.is_awaited]))
        self.jobs[job.id] = job._replace(is_awaited=False)
        if not was_cancelled and job.id in self.queued:
            self.mail = core.told_of(self.mail, [job], self.now)
            self.hear([job], {job.id: self.queued[job.id]})

    @rule(is_idle=st.booleans())
    def tick(self, is_idle):
        self.mail, batch = core.deliver(self.mail, self.all(), self.now, can_hear=is_idle)
        self.hear(batch, self.hearable() if is_idle and not self.is_silent else {})

    @rule(rounds=st.integers(1, 3))
    def keep_waiting_for_a_job(self, rounds):
        """Single steps seldom add up to this."""
        self.spawn(1, False)
        for _ in range(rounds):
            self.wait(1)
            self.tick(True)
            self.change(self.all()[-1].with_patience(1, self.now))

    @rule()
    def prompt(self):
        self.mail, self.is_silent, self.held = core.prompted(self.mail), False, 0

    @rule()
    def interrupt(self):
        self.mail = core.interrupted(self.mail, self.all())
        self.is_silent, self.held = self.is_silent or bool(self.live()), 0

    @rule()
    def toggle_silence(self):
        self.is_silent = not self.is_silent
        self.mail = self.mail._replace(silent=self.is_silent)

    def is_held(self):
        overdue = {key for key in self.overdue if not (self.jobs[key].is_awaited or self.is_silent)}
        self.mail, gate = core.at_gate(self.mail, self.all(), self.now)
        is_held = bool(overdue) and self.held < 5
        self.hear(gate.remind, self.hearable() | dict.fromkeys(overdue, core.OVERDUE) if is_held else {})
        assert {job.id for job in gate.extend} == (set() if is_held else overdue)
        for job in gate.extend:
            self.change(job.with_patience(core.EXTENSION_SECONDS, self.now))
        self.held = (self.held + 1) * is_held
        return is_held

    @rule()
    def try_to_end_the_turn(self):
        self.is_held()

    @rule(stalls=st.booleans())
    def insist_on_ending_the_turn(self, stalls):
        self.spawn(1, False)
        self.wait(1)
        for _ in range(6):
            if not self.is_held():
                return
            if stalls:
                self.spawn(1, False)
                self.wait(1)
        raise AssertionError("the gate did not end")

    @invariant()
    def only_what_is_done_may_be_forgotten(self):
        for job in self.all():
            is_done = job.ended is not None and not job.is_awaited and job.id not in self.queued
            assert core.is_finished_with(self.mail, job, self.now) == is_done

    def teardown(self):
        self.jobs = {key: job._replace(is_awaited=False) for key, job in self.jobs.items()}
        self.prompt()
        self.tick(True)
        self.tick(True)
        assert +self.endings == {job.id: 1 for job in self.all() if job.ended and not job.was_killed}


TestAgent = Agent.TestCase
TestAgent.settings = settings(stateful_step_count=40)


def test_overdue_and_then_completed_within_a_tick_is_reported_once_as_completed():
    job = Job("a", 1, "s", 0, 1, 1)
    assert [each.state(1.5) for each in core.unheard(Mail(), [job], 1.5)] == ["overdue"]
    job = job._replace(ended=1.8, exit_code=0)
    mail, batch = core.deliver(Mail(), [job], 2, can_hear=True)
    assert [each.state(2) for each in batch] == ["completed"]
    assert core.deliver(mail, [job], 4, can_hear=True)[1] == []


def test_ticks_keep_their_beat():
    assert [core.next_tick(10, now) for now in (10, 11.9, 12, 17.5)] == [12, 12, 14, 18]
