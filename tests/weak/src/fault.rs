//! The ways in which the weak driver can be made to draw wrongly.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Draws and dispatches do nothing.
    Nothing,
    /// Polygons are always filled.
    PolygonMode,
    /// Depths are never clamped.
    DepthClamp,
    /// Logic ops are ignored.
    LogicOp,
    /// An indirect draw draws only its first command.
    MultiDraw,
    /// A dynamic cull mode culls nothing.
    CullMode,
    /// A pipeline that asks for rasterization order draws no triangles.
    Order,
    /// A dispatch aborts the process.
    Crash,
    /// A dispatch never returns.
    Hang,
}

const NAMES: [(Fault, &str); 9] = [
    (Fault::Nothing, "nothing"),
    (Fault::PolygonMode, "polygon-mode"),
    (Fault::DepthClamp, "depth-clamp"),
    (Fault::LogicOp, "logic-op"),
    (Fault::MultiDraw, "multi-draw"),
    (Fault::CullMode, "cull-mode"),
    (Fault::Order, "order"),
    (Fault::Crash, "crash"),
    (Fault::Hang, "hang"),
];

impl Fault {
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        NAMES.iter().find(|it| it.1 == name).map(|it| it.0).ok_or(format!("no fault {name:?}"))
    }
}
