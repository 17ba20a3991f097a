use std::collections::BTreeMap;

use proptest::prelude::*;
use swarm::edits::shared::{Writer, attribute};
use swarm::edits::{
    Blob, FileChange, Merge, MergeOutcome, MergeStep, Operation, Queue, Situation, StepResult, amendment,
};
use swarm::journal::{Edits, Entry, Fact, Run};

fn change(path: &str, before: Option<&str>, after: Option<&str>) -> FileChange {
    let blob = |id: &str| Blob { mode: "100644".into(), id: id.into() };
    FileChange { path: path.into(), before: before.map(blob), after: after.map(blob) }
}

fn id(blob: &Option<Blob>) -> Option<&String> {
    blob.as_ref().map(|blob| &blob.id)
}

/// A file system that ignores case. A three-way merge on it succeeds where each file has either side's content.
#[derive(Default)]
struct Disk {
    files: BTreeMap<String, String>,
    changes: Vec<FileChange>,
    plan: Option<Vec<FileChange>>,
    swapped: Vec<usize>,
    is_committed: bool,
}

impl Disk {
    fn new(changes: Vec<FileChange>) -> Self {
        let files = changes.iter().filter_map(|it| Some((it.path.to_lowercase(), id(&it.before)?.clone()))).collect();
        Self { files, changes, ..Self::default() }
    }

    fn holds(&self, change: &FileChange, blob: &Option<Blob>) -> bool {
        self.files.get(&change.path.to_lowercase()) == id(blob)
    }

    fn replace(&mut self, change: &FileChange, from: &Option<Blob>, to: &Option<Blob>) -> bool {
        if !self.holds(change, from) {
            return false;
        }
        self.files.remove(&change.path.to_lowercase());
        self.files.extend(id(to).map(|id| (change.path.to_lowercase(), id.clone())));
        true
    }

    fn differing(&self, changes: &[FileChange]) -> Option<StepResult> {
        let paths: Vec<_> = changes.iter().filter(|it| !self.holds(it, &it.before)).map(|it| it.path.clone()).collect();
        (!paths.is_empty()).then_some(StepResult::Differing(paths))
    }

    fn perform(&mut self, step: MergeStep) -> StepResult {
        match step {
            MergeStep::Rebase => {
                let rest: Vec<_> = self.changes.iter().filter(|it| !self.holds(it, &it.after)).cloned().collect();
                return self.differing(&rest).unwrap_or(StepResult::Rebased(rest));
            }
            MergeStep::Inspect { changes } => return self.differing(&changes).unwrap_or(StepResult::Done),
            MergeStep::Stage { changes } => self.plan = Some(changes),
            MergeStep::Swap { slot, change } if self.replace(&change, &change.before, &change.after) => {
                assert!(self.plan.is_some(), "a file was swapped with no plan stored");
                self.swapped.push(slot);
            }
            MergeStep::Restore { slot, .. } if !self.swapped.contains(&slot) => {}
            MergeStep::Restore { slot, change } if self.replace(&change, &change.after, &change.before) => {
                self.swapped.retain(|it| *it != slot);
            }
            MergeStep::Swap { change, .. } | MergeStep::Restore { change, .. } => {
                return StepResult::Differing(vec![change.path]);
            }
            MergeStep::Commit { .. } => self.is_committed = true,
            MergeStep::Clean => (self.plan, self.swapped) = (None, Vec::new()),
            MergeStep::Verify { .. } | MergeStep::Wait { .. } | MergeStep::Finish { .. } => {}
        }
        StepResult::Done
    }

    fn finish(&mut self, mut merge: Merge) -> MergeOutcome {
        loop {
            match merge.step() {
                MergeStep::Finish { outcome } => return outcome,
                step => merge.advance(self.perform(step)),
            }
        }
    }
}

proptest! {
    #[test]
    fn a_merge_is_whole_or_nothing_and_keeps_the_users_save(mishaps in prop::collection::vec(0..16u8, 0..24)) {
        let changes =
            vec![change("a", Some("1"), Some("2")), change("b", None, Some("2")), change("c", Some("1"), None)];
        let mut disk = Disk::new(changes.clone());
        let (mut merge, mut saved) = (Merge::new(changes.clone(), String::new()), None);
        for mishap in mishaps {
            match (mishap, merge.step()) {
                (_, MergeStep::Finish { .. }) | (0, _) => break,
                (1, _) => merge.advance(StepResult::Failed("EIO".into())),
                (2, _) => merge.advance(StepResult::Busy("EPERM".into())),
                (3..6, _) if saved.is_none() => {
                    let path = &changes[usize::from(mishap - 3)].path;
                    disk.files.insert(path.clone(), "user".into());
                    saved = Some(path);
                }
                (_, step) => merge.advance(disk.perform(step)),
            }
        }
        if let MergeStep::Finish { outcome } = merge.step() {
            prop_assert_eq!(outcome == MergeOutcome::default(), disk.is_committed);
        }
        if let Some(plan) = disk.plan.clone() {
            disk.finish(Merge::recover(plan, disk.is_committed));
        }
        prop_assert!(disk.plan.is_none() && saved.is_none_or(|path| disk.files[path] == "user"));
        for change in changes.iter().filter(|change| Some(&change.path) != saved) {
            let expected = if disk.is_committed { &change.after } else { &change.before };
            prop_assert!(disk.holds(change, expected));
        }
    }
}

#[test]
fn a_rename_that_changes_only_case_is_no_conflict() {
    let changes = vec![change("README", None, Some("1")), change("readme", Some("1"), None)];
    let mut disk = Disk::new(changes.clone());
    assert_eq!(disk.finish(Merge::new(changes, String::new())), MergeOutcome::default());
    assert_eq!(disk.files["readme"], "1");
}

/// Task 0 is applied, 1 conflicts, 2 failed, 3 has a worktree, and 4 waits for its turn to merge.
fn crashed_run() -> Run {
    crate::runs::unattended(include_bytes!("samples/branches-v1.jsonl"))
}

const IDLE: Situation = Situation { now: 0, is_idle: true, is_checking: false };

fn patch() -> Edits {
    Edits { files: vec!["a".into()], patch: Some("a.patch".into()), ..Edits::default() }
}

#[test]
fn a_stopped_run_collects_all_it_held_back_and_merges_what_completed() {
    let mut run = crashed_run();
    let (mut queue, mut done) = (Queue::new(&run), Vec::new());
    while let Some(operation) = queue.poll(&run, IDLE) {
        match operation {
            // The user has deleted the branch of task 1.
            Operation::Collect(task) => {
                done.push(format!("collect {task}"));
                queue.collected(&run, task, if task == 1 { Edits::default() } else { patch() })
            }
            Operation::Merge(task) => {
                done.push(format!("merge {task}"));
                queue.merged(&run, task, Vec::new(), None)
            }
            Operation::Record(fact) => run.apply(Entry { at: 0, fact }),
            other => panic!("{other:?} in a run without a check or a conflict"),
        }
    }
    assert_eq!(done, ["collect 1", "collect 2", "collect 3", "collect 4", "merge 4"]);
    let states: Vec<_> = run.tasks.iter().filter_map(|task| run.edit_state(task)).collect();
    assert_eq!(states, ["applied", "error", "not_applied", "not_applied", "applied"]);
    assert!(queue.is_finished() && run.not_applied() == 1);
}

#[test]
fn nothing_is_begun_once_the_plugin_unloads() {
    let run = crashed_run();
    let mut queue = Queue::new(&run);
    queue.unload();
    assert!(queue.poll(&run, IDLE).is_none() && queue.is_cut_short());
}

#[test]
fn only_a_row_that_is_out_of_date_is_amended() {
    let run = crashed_run();
    assert_eq!(amendment(&run, 0, patch()), None);
    assert_eq!(amendment(&run, 3, patch()).map(|entry| entry.at), Some(run.updated));
}

#[test]
fn a_changed_file_is_put_down_to_the_calls_that_name_it() {
    let texts =
        ["sed -i s/x/y/ a/index.js", "cd b && rm ./index.js.bak", "prettier -w 'my docs/'", r"del C:\p\c\x.txt"];
    let commands = texts.iter().enumerate().map(|(task, text)| Writer { task, text: (*text).into(), is_command: true });
    let writers: Vec<_> = commands.chain([Writer { task: 4, text: "notes.md".into(), is_command: false }]).collect();
    let cases: [(&str, &[usize]); 6] = [
        ("a/index.js", &[0]),
        ("b/index.js", &[1]),
        ("my docs/deep/page.md", &[2]),
        ("c/x.txt", &[3]),
        ("notes.md", &[4]),
        ("package-lock.json", &[0, 1, 2, 3]),
    ];
    for (path, tasks) in cases {
        let paths = vec![path.to_owned()];
        assert_eq!(attribute(paths.clone(), &writers), [Fact::Changed { paths, tasks: tasks.into() }]);
    }
}
