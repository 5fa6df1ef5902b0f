//! Every case in which a mend draws only the nearest picture. `docs/limits.md` has a row for each.

use vkmend_runtime::Inexact;

pub static INDICES_PAST_END: Inexact = Inexact {
    name: "indices-past-end",
    what: "an indexed draw may run past the end of its index buffer by more than the layer can pad, or in a render pass that may write its indices or arguments; primitives past the end may be missing or differ",
};

pub static VERTEX_STORAGE: Inexact = Inexact {
    name: "vertex-storage",
    what: "a vertex shader must read a vertex buffer itself, and its layout leaves no storage buffer or its render pass may write that buffer; some attributes may be those of another element, or zero",
};

pub static EARLY_TESTS: Inexact = Inexact {
    name: "early-tests",
    what: "a fragment shader needs early tests, and its primitives cannot be clipped or clamped before those",
};

pub static NO_ROOM: Inexact = Inexact {
    name: "no-room",
    what: "a pipeline leaves no room for the layer's varyings or geometry shader; it is not wholly clipped or clamped, or its depths may differ from a prepass's in their last bits, or it has points of one pixel, or its instances are captured in another order",
};

pub static BC_UNSEEN_STORES: Inexact = Inexact {
    name: "bc-unseen-stores",
    what: "a shader may store BC blocks through a descriptor that recording cannot see; they are decoded only at the next barrier that names their image",
};

pub static WIREFRAME: Inexact = Inexact {
    name: "wireframe",
    what: "a pipeline with a polygon mode is past what the driver's geometry shaders can do",
};

pub static UNORDERED: Inexact = Inexact {
    name: "fetch-order",
    what: "the driver has no rasterization order, and a draw that fetches what it writes cannot be cut into primitives, as an indirect or tessellated one; those that overlap within it may miss each other",
};

pub static UNREADABLE: Inexact = Inexact {
    name: "fetch-unreadable",
    what: "a fetch, a blend or a logic op needs an attachment that no input attachment can give as it is stored; it reads zero, or in an SNORM format the lowest code counts as the next",
};

pub static CAPTURE_ORDER: Inexact = Inexact {
    name: "capture-order",
    what: "transform feedback is placed or its counter is read before its render pass, which misses what a barrier inside that pass has made ready; or a draw has too many primitives to place each",
};

pub static ALL: &[&Inexact] = &[
    &INDICES_PAST_END,
    &VERTEX_STORAGE,
    &EARLY_TESTS,
    &NO_ROOM,
    &BC_UNSEEN_STORES,
    &WIREFRAME,
    &UNORDERED,
    &UNREADABLE,
    &CAPTURE_ORDER,
];
