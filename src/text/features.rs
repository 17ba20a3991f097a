//! What a DSH release lacks, and what that costs the user.

use serde::Deserialize;
use tsify::Tsify;

use crate::types::Language;

#[derive(Clone, Copy, Debug, Deserialize, thiserror::Error, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Missing {
    #[error("It lacks a service or the subagent API that the plugin needs, so the plugin is off.")]
    Subagents,
    #[error("It cannot deny a worker's tool calls, so the plugin is off.")]
    ToolGuard,
    #[error("It cannot hide tools, so explore and plain workers see tools that they are not allowed to call.")]
    ToolFilter,
    #[error(
        "It cannot take a worker out of code mode, so explore workers do not start in that mode. Use coder workers there."
    )]
    NativeTools,
    #[error("It cannot give a worker a folder of its own, so isolated workers do not start. Leave out isolation.")]
    WorkerFolder,
    #[error(
        "Its sandbox does not follow a worker into a worktree, so isolated workers do not start under workspace-write. Update DSH, or leave out isolation."
    )]
    WorkerSandbox,
    #[error("It cannot read stored sessions, so a resumed task starts afresh.")]
    History,
    #[error(
        "It does not show a live session's log, so /swarm on does not last, and a lead is not told of a run that crashed."
    )]
    SessionLog,
    #[error("It has no file service, so items_file, items_glob, output_file and isolation are refused.")]
    Files,
    #[error("It has no job service, so DSH's job tools cannot read or stop a background run.")]
    Jobs,
    #[error("It cannot ask the user, so a batch or team that needs an answer gets none.")]
    Questions,
}

impl Missing {
    fn in_chinese(self) -> &'static str {
        match self {
            Self::Subagents => "缺少插件所需的服务或子智能体接口，因此插件未启用。",
            Self::ToolGuard => "无法拒绝子智能体的工具调用，因此插件未启用。",
            Self::ToolFilter => "无法隐藏工具，因此 explore 和 plain 子智能体会看到不允许调用的工具。",
            Self::NativeTools => "无法让子智能体退出代码模式，因此 explore 子智能体在该模式下不会启动。请改用 coder。",
            Self::WorkerFolder => "无法给子智能体单独的文件夹，因此隔离的子智能体不会启动。请不要使用 isolation。",
            Self::WorkerSandbox => {
                "沙箱不会跟随子智能体进入工作树，因此隔离的子智能体在 workspace-write 下不会启动。请升级 DSH，或不要使用 isolation。"
            }
            Self::History => "无法读取已保存的会话，因此继续的任务会从头开始。",
            Self::SessionLog => "不提供当前会话的日志，因此 /swarm on 不会保持，主智能体也不会得知运行意外中断。",
            Self::Files => "没有文件服务，因此无法使用 items_file、items_glob、output_file 和 isolation。",
            Self::Jobs => "没有后台作业服务，因此 DSH 的作业工具无法读取或停止后台运行。",
            Self::Questions => "无法向用户提问，因此需要回答的运行或团队得不到回答。",
        }
    }
}

/// A paragraph for `/swarm` or the terminal, unless nothing is missing.
pub fn report(missing: &[Missing], language: Language) -> Option<String> {
    let (heading, word): (_, fn(&Missing) -> String) = match language {
        Language::English => ("This release of DSH limits the swarm plugin:", Missing::to_string),
        Language::Chinese => ("此版本的 DSH 限制了蜂群插件：", |feature| feature.in_chinese().into()),
    };
    let lines: String = missing.iter().map(|feature| format!("\n- {}", word(feature))).collect();
    (!missing.is_empty()).then(|| format!("{heading}{lines}"))
}
