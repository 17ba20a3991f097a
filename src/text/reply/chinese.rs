use super::{Explain, Reply, RunEntry, RunLine, argument, size};
use crate::journal::Status;
use crate::plan::job;
use crate::types::{listed, shorten};

/// Nothing for the replies that only a terminal gets.
pub fn word(reply: &Reply, swarm: &str, explain: Explain) -> Option<String> {
    Some(match reply {
        Reply::ModeOn => "本会话已开启蜂群模式。".into(),
        Reply::ModeOff => "蜂群模式已关闭。".into(),
        Reply::TaskStarted => "正在以蜂群模式执行此任务。".into(),
        Reply::Status { is_on, runs, total, folder, bytes } => {
            let mut lines = vec![format!("蜂群模式已{}。", if *is_on { "开启" } else { "关闭" })];
            lines.extend(runs.iter().map(|entry| match entry {
                RunEntry::Run(run) => run_line(run, explain),
                RunEntry::Unreadable { id, .. } => format!("{id}  记录无法读取"),
            }));
            lines.extend((*total > runs.len()).then(|| format!("……另有 {} 次运行。", total - runs.len())));
            lines.extend((*total == 0).then(|| "此工作区还没有运行记录。".into()));
            let stored = format!("运行记录占用 {}，位于 {folder}。{swarm} clean 可清理旧记录。", size(*bytes));
            lines.extend((*bytes > 0).then_some(stored));
            lines.join("\n")
        }

        Reply::JobStarted => "正在运行作业。".into(),
        Reply::Ended { run, failure, file, unwritten, can_resume } => {
            let lines = [
                Some(run_line(run, explain)),
                failure.as_ref().map(|it| format!("第一个失败的是 {}：{}", it.item, it.reason(explain))),
                unwritten.as_ref().map(|_| "有文件未能写入，可从任务卡片下载结果。".into()),
                file.as_ref().map(|file| format!("回答保存在 {file}")),
                can_resume.then(|| format!("运行其余任务：{swarm} resume {}", run.id)),
            ];
            lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
        }
        Reply::Mistake { file, line: Some(line), cause } => format!("{file} 第 {line} 行有误：{cause}"),
        Reply::Mistake { file, line: None, cause } => format!("{file} 有误：{cause}"),
        Reply::BadSyntax { file, line, text, cause } => {
            let what = cause.as_ref().map_or("JSON".into(), |cause| format!("YAML（{cause}）"));
            format!("{file} 第 {line} 行不是有效的 {what}，错误位于 {:?} 或其之前。", shorten(text, 80))
        }
        Reply::NoJobFile { file, cwd } => format!("找不到作业文件 {file}。路径从 {cwd} 算起。"),
        Reply::JobTooLarge { file } => {
            format!("{file} 超过了作业文件 {} 的上限。请把条目移到 items_file 中。", size(job::MAX_BYTES as u64))
        }
        Reply::NotAJob { file, line } => {
            format!("{file} 第 {line} 行：作业应是一组参数，例如 description 和 prompt_template。")
        }
        Reply::BarePlaceholder { file, line } => {
            format!("{file} 第 {line} 行：YAML 会把以 {{{{ 开头的文本当作映射。请给这段文本加上引号。")
        }

        Reply::UnknownRun { run } => format!("此工作区没有 {run}。{swarm} 可列出所有运行。"),
        Reply::RunElsewhere { run, workspace, folder, here } => format!(
            "{run} 运行于 {workspace}，其记录保存在 {folder}。如果那个工作区已改名为当前工作区，请把该运行的文件夹移到 {here}。"
        ),

        Reply::Saved { run, file } => format!("已将 {run} 保存为作业。运行方式：{swarm} run {}", argument(file)),
        Reply::Unsavable { run } => format!("{run} 无法保存为作业：它只是继续了先前的子智能体，或没有记录所读的表格。"),
        Reply::FileExists { file } => format!("{file} 已存在。请换一个文件名。"),
        Reply::OutsideWorkspace { file } => format!("{file} 不在工作区内。请指定工作区内的文件。"),
        Reply::ReadOnly => "本会话为只读，未写入任何内容。".into(),

        Reply::Cleaned { removed, bytes, days, unapplied } => {
            let kept = (*unapplied > 0).then(|| format!("保留了 {unapplied} 次含未合入修改的运行。"));
            format!("已删除 {removed} 次超过 {days} 天的运行，释放了 {}。{}", size(*bytes), kept.unwrap_or_default())
        }

        Reply::Diff { run, patch, whole, others } => {
            let shown = if patch.is_empty() {
                format!("{run} 在你的文件中没有可显示的修改。")
            } else {
                patch.clone()
            };
            let cut = whole.as_ref().map(|file| format!("\n差异在此截断，完整内容见 {file}"));
            shown + &cut.unwrap_or_default() + &other_files(others, "未显示")
        }
        Reply::Undone { files, patch, others } => {
            let undone = |patch| format!("已从 {files} 个文件中撤销修改。撤销的内容保存在 {patch}");
            patch.as_ref().map_or("没有可撤销的修改。".into(), undone) + &other_files(others, "保持原样")
        }
        Reply::UndoOverlaps { files } => format!("未撤销任何内容，因为这些文件中有重叠的后续修改：{}", listed(files)),
        Reply::Applied { files, marked } if marked.is_empty() => format!("已将修改合入 {files} 个文件。"),
        Reply::Applied { marked, .. } => {
            format!(
                "已合入修改，但这些文件有冲突：{}\n请查找其中的冲突标记。二进制文件或被一方删除的文件没有标记。",
                listed(marked)
            )
        }
        Reply::NothingToApply { run, index } => format!("{run} 的任务 {index} 没有未合入的修改。"),
        Reply::Unwritable { files } => {
            format!("未合入任何内容。这些文件在工作区之外、位于链接之后、被 git 忽略或正在被写入：{}", listed(files))
        }
        Reply::NoSuchTask { run, index, rows } => {
            format!("{run} 没有任务 {index}。它共有 {rows} 项任务，从 0 开始编号。")
        }
        Reply::StillRunning { run } => format!("{run} 仍在运行。请先停止它，或等它结束。"),
        Reply::Opened { .. } | Reply::Progress { .. } | Reply::Stopping | Reply::StoppedBeforeStart => return None,
    })
}

fn other_files(files: &[String], fate: &str) -> String {
    match files {
        [] => String::new(),
        _ => format!("\n这些文件在运行期间被子智能体的文件工具以外的方式修改，因此{fate}：{}", listed(files)),
    }
}

fn run_line(run: &RunLine, explain: Explain) -> String {
    let rest = [("失败", run.failed), ("中止", run.aborted), ("未结束", run.open), ("未合入", run.not_applied)];
    let rest: String = rest.iter().filter(|(_, n)| *n > 0).map(|(name, n)| format!("，{name} {n}")).collect();
    let status = match run.status {
        Status::Running => "运行中",
        Status::Finished => "已结束",
        Status::Cancelled => "已停止",
        Status::Paused(_) => "已暂停",
    };
    format!("{}  {status}  {}（完成 {}{rest}）{}", run.id, run.description, run.completed, run.reason(explain))
}
