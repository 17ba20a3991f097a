use serde_json::{Value, json};
use swarm::journal;
use swarm::view::{Board, Cursor, Holder, Present, Progress};

pub const RUN: &str = "run-0123456789";
pub const CARD: u32 = 1;

pub fn header(plan: journal::Plan) -> Vec<u8> {
    journal::Run::new(plan).next_plan_line().unwrap().into_bytes()
}

/// A live run, and a card that follows it.
pub struct Stage {
    pub journal: Vec<u8>,
    pub present: Present,
    pub cursor: Cursor,
    pub board: Board,
    pub now: u64,
}

impl Stage {
    pub fn new(tasks: usize) -> Self {
        let sample = journal::read(include_bytes!("../core/samples/run-v1.jsonl")).unwrap();
        let task = |index| journal::TaskPlan { item: format!("item-{index}"), ..Default::default() };
        let plan = journal::Plan { id: RUN.into(), tasks: (0..tasks).map(task).collect(), ..sample.plan };
        let mut stage = Self {
            journal: header(plan),
            present: Present { holder: Holder::Here, ..Present::default() },
            cursor: Cursor::new("open:call".into(), RUN.into(), 0, None),
            board: Board::default(),
            now: 0,
        };
        stage.record(
            0,
            json!({"opened": {"session": "lead", "call": "call", "model": {"provider": "p", "model": "m"}}}),
        );
        stage.board.show(CARD, "call", None);
        stage.board.connect();
        stage
    }

    pub fn record(&mut self, at: u64, fact: Value) {
        self.now = at;
        self.journal.extend(format!("{}\n", json!({"at": at, "fact": fact})).bytes());
    }

    pub fn start(&mut self, at: u64, task: usize) {
        self.record(at, json!({"started": {"task": task, "agent": format!("agent-{task}")}}));
    }

    pub fn spend(&mut self, at: u64, task: usize, waited: u64, took: u64) {
        let usage = json!({"input": 10, "cached": 5, "output": 1});
        self.record(at, json!({"spent": {"task": task, "usage": usage, "waited": waited, "took": took}}));
    }

    pub fn complete(&mut self, at: u64, task: usize, text: &str) {
        self.record(at, json!({"ended": {"task": task, "ending": {"outcome": "completed", "text": text}}}));
    }

    /// Passes one frame on, and returns its size.
    pub fn step(&mut self) -> Option<usize> {
        let frame = self.cursor.next(&self.journal[self.cursor.position()..], false, self.present.clone(), self.now)?;
        self.board.receive(&frame, self.now).unwrap();
        Some(frame.len())
    }

    pub fn flush(&mut self) -> usize {
        std::iter::from_fn(|| self.step()).sum()
    }

    pub fn progress(&mut self) -> &Progress {
        self.flush();
        self.board.progress(CARD).unwrap().0
    }
}
