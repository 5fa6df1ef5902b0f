//! Each operation against Rust's own, as scalars, as vectors and as specialization constants.

use std::fmt::Write;

use vkmend_tests::*;

use super::{dispatch, mended, numbers};

/// `d` can divide `a`, and the `m` bits from bit `n` on lie within 64.
#[derive(Clone, Copy, Debug)]
struct Case {
    a: u64,
    b: u64,
    d: u64,
    n: u64,
    m: u64,
}

const INPUTS: [&str; 5] = ["a", "b", "d", "n", "m"];

/// Instructions between semicolons, each an opcode, a type and operands. `%_` is the result before.
/// The types are `L` and `S` for 64 bits, `W` and `H` for 32 and 16, `B`, `F` and `D` for Booleans,
/// floats and doubles, and `P` for a structure of two `L`.
type Operation = (&'static str, fn(Case) -> u64);

fn s(value: u64) -> i64 {
    value as i64
}

fn field(Case { n, m, .. }: Case) -> u64 {
    (((1_u128 << m) - 1) << n) as u64
}

/// Those that a specialization constant can have.
const CONSTANT: &[Operation] = &[
    ("IAdd L %a %b", |it| it.a.wrapping_add(it.b)),
    ("ISub L %a %b", |it| it.a.wrapping_sub(it.b)),
    ("IMul L %a %b", |it| it.a.wrapping_mul(it.b)),
    ("SNegate L %a", |it| it.a.wrapping_neg()),
    ("UDiv L %a %d", |it| it.a / it.d),
    ("UMod L %a %d", |it| it.a % it.d),
    ("SDiv L %a %d", |it| (s(it.a) / s(it.d)) as u64),
    ("SRem L %a %d", |it| (s(it.a) % s(it.d)) as u64),
    ("SMod L %a %d", |it| {
        let (a, d) = (i128::from(s(it.a)), i128::from(s(it.d)));
        ((a % d + d) % d) as u64
    }),
    ("Not L %a", |it| !it.a),
    ("BitwiseAnd L %a %b", |it| it.a & it.b),
    ("BitwiseOr L %a %b", |it| it.a | it.b),
    ("BitwiseXor L %a %b", |it| it.a ^ it.b),
    ("ShiftLeftLogical L %a %n", |it| it.a << it.n),
    ("ShiftRightLogical L %a %n", |it| it.a >> it.n),
    ("SConvert W %n; ShiftRightArithmetic L %a %_", |it| (s(it.a) >> it.n) as u64),
    ("SConvert W %a; ShiftLeftLogical W %_ %one; SConvert L %_", |it| ((it.a as i32) << 1) as u64),
    ("SConvert H %a; SConvert L %_", |it| it.a as i16 as u64),
    ("IEqual B %a %b; Select L %_ %one %zero", |it| (it.a == it.b).into()),
    ("INotEqual B %a %b; Select L %_ %a %n", |it| if it.a != it.b { it.a } else { it.n }),
    ("ULessThan B %a %b; Select L %_ %one %zero", |it| (it.a < it.b).into()),
    ("ULessThanEqual B %a %b; Select L %_ %one %zero", |it| (it.a <= it.b).into()),
    ("UGreaterThan B %a %b; Select L %_ %one %zero", |it| (it.a > it.b).into()),
    ("UGreaterThanEqual B %a %b; Select L %_ %one %zero", |it| (it.a >= it.b).into()),
    ("SLessThan B %a %b; Select L %_ %one %zero", |it| (s(it.a) < s(it.b)).into()),
    ("SLessThanEqual B %a %b; Select L %_ %one %zero", |it| (s(it.a) <= s(it.b)).into()),
    ("SGreaterThan B %a %b; Select L %_ %one %zero", |it| (s(it.a) > s(it.b)).into()),
    ("SGreaterThanEqual B %a %b; Select L %_ %one %zero", |it| (s(it.a) >= s(it.b)).into()),
];

const IN_FUNCTIONS: &[Operation] = &[
    ("UConvert W %a; UConvert L %_", |it| (it.a as u32).into()),
    ("UConvert H %a; UConvert L %_", |it| (it.a as u16).into()),
    ("Bitcast S %a; IAdd L %_ %b", |it| it.a.wrapping_add(it.b)),
    ("IAddCarry P %a %b; CompositeExtract L %_ 0", |it| it.a.wrapping_add(it.b)),
    ("IAddCarry P %a %b; CompositeExtract L %_ 1", |it| it.a.overflowing_add(it.b).1.into()),
    ("ISubBorrow P %a %b; CompositeExtract L %_ 0", |it| it.a.wrapping_sub(it.b)),
    ("ISubBorrow P %a %b; CompositeExtract L %_ 1", |it| it.a.overflowing_sub(it.b).1.into()),
    ("UMulExtended P %a %b; CompositeExtract L %_ 0", |it| it.a.wrapping_mul(it.b)),
    ("UMulExtended P %a %b; CompositeExtract L %_ 1", |it| {
        ((u128::from(it.a) * u128::from(it.b)) >> 64) as u64
    }),
    ("SMulExtended P %a %b; CompositeExtract L %_ 1", |it| {
        ((i128::from(s(it.a)) * i128::from(s(it.b))) >> 64) as u64
    }),
    ("ExtInst L %glsl SAbs %a", |it| s(it.a).unsigned_abs()),
    ("ExtInst L %glsl SSign %a", |it| s(it.a).signum() as u64),
    ("ExtInst L %glsl UMin %a %b", |it| it.a.min(it.b)),
    ("ExtInst L %glsl SMin %a %b", |it| s(it.a).min(s(it.b)) as u64),
    ("ExtInst L %glsl UMax %b %d; ExtInst L %glsl UClamp %a %b %_", |it| {
        it.a.clamp(it.b, it.b.max(it.d))
    }),
    ("ExtInst L %glsl SMax %b %d; ExtInst L %glsl SClamp %a %b %_", |it| {
        s(it.a).clamp(s(it.b), s(it.b).max(s(it.d))) as u64
    }),
    ("ExtInst F %glsl Ldexp %fraction %n; Bitcast W %_; UConvert L %_", |it| {
        (0.375 * (1_u64 << it.n) as f32).to_bits().into()
    }),
    ("ConvertUToF F %a; Bitcast W %_; UConvert L %_", |it| (it.a as f32).to_bits().into()),
    ("ConvertSToF F %a; Bitcast W %_; UConvert L %_", |it| (s(it.a) as f32).to_bits().into()),
    ("ConvertUToF D %a; Bitcast L %_", |it| (it.a as f64).to_bits()),
    ("ConvertSToF D %a; Bitcast L %_", |it| (s(it.a) as f64).to_bits()),
    ("ConvertUToF F %a; FMul F %_ %fraction; FAdd F %_ %_; ConvertFToU L %_", |it| {
        (it.a as f32 * 0.75) as u64
    }),
    ("ConvertSToF F %a; FMul F %_ %fraction; ConvertFToS L %_", |it| {
        (s(it.a) as f32 * 0.375) as i64 as u64
    }),
    ("ShiftRightLogical L %a %one; ConvertUToF D %_; ConvertFToU L %_", |it| {
        (it.a >> 1) as f64 as u64
    }),
    ("ShiftRightArithmetic L %a %one; ConvertSToF D %_; ConvertFToS L %_", |it| {
        (s(it.a) >> 1) as f64 as i64 as u64
    }),
];

/// Vulkan allows these only on 32 bits, unless the driver has `maintenance9`.
const BITS: &[Operation] = &[
    ("BitCount L %a", |it| it.a.count_ones().into()),
    ("BitReverse L %a", |it| it.a.reverse_bits()),
    ("BitFieldInsert L %a %b %n %m", |it| it.a & !field(it) | it.b << it.n & field(it)),
    ("BitFieldUExtract L %a %n %m", |it| (it.a & field(it)) >> it.n),
    ("BitFieldSExtract L %a %n %m", |it| match it.m {
        0 => 0,
        m => (s(it.a << (64 - it.n - m)) >> (64 - m)) as u64,
    }),
    ("ExtInst L %glsl FindILsb %a", |it| {
        if it.a == 0 { u64::MAX } else { it.a.trailing_zeros().into() }
    }),
    ("ExtInst L %glsl FindUMsb %a", |it| it.a.checked_ilog2().map_or(u64::MAX, Into::into)),
    ("ExtInst L %glsl FindSMsb %a", |it| {
        (s(it.a) >> 63 ^ s(it.a)).checked_ilog2().map_or(u64::MAX, Into::into)
    }),
];

/// Each pair of edge values, and then seeded random ones of every length.
fn cases() -> Vec<Case> {
    let powers = [0, 24, 31, 32, 53, 63].into_iter().map(|bit| 1_u64 << bit);
    let near = powers.flat_map(|it| [it - 1, it, it + 1, it.wrapping_neg()]);
    // The last two lie on and just above the middle between two floats.
    let edges: Vec<_> =
        near.chain([u64::MAX - 1, 0x0100_0001 << 38, (0x0100_0001 << 38) + 1]).collect();
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b]));
    let mut random = numbers();
    let random = std::iter::repeat_with(|| [(); 2].map(|()| random.next().unwrap()));
    let case = |(index, [a, b]): (u64, [u64; 2])| {
        let d = if s(a).checked_div(s(b)).is_some() { b } else { 3 };
        Case { a, b, d, n: index % 64, m: (index / 64 * 7 + index % 3) % (65 - index % 64) }
    };
    let mut cases: Vec<_> = (0..).zip(pairs.chain(random)).map(case).take(3072).collect();
    (cases[64].m, cases[832].m) = (64, 64);
    cases
}

/// A shader whose invocations each have a row of the inputs and the results, as `lanes` components.
/// If it `is_constant`, the inputs are specialization constants instead.
fn shader(operations: &[Operation], lanes: usize, is_constant: bool) -> Vec<u32> {
    let (mut notes, mut globals, mut code) = (String::new(), String::new(), String::new());
    let types = ["Int 64 0", "Int 64 1", "Int 32 0", "Int 16 0", "Bool", "Float 32", "Float 64"];
    for (name, ty) in "LSWHBFD".chars().zip(types) {
        _ = match lanes {
            1 => writeln!(globals, "%{name} = OpType{ty}"),
            _ => writeln!(globals, "%{name}1 = OpType{ty} %{name} = OpTypeVector %{name}1 {lanes}"),
        };
    }
    for (name, ty, value) in [("zero", 'L', 0.0), ("one", 'L', 1.0), ("fraction", 'F', 0.375)] {
        let parts = format!("%{name}1 ").repeat(lanes);
        _ = match lanes {
            1 => writeln!(globals, "%{name} = OpConstant %{ty} {value}"),
            _ => writeln!(
                globals,
                "%{name}1 = OpConstant %{ty}1 {value} %{name} = OpConstantComposite %{ty} {parts}"
            ),
        };
    }
    let columns = INPUTS.len() + operations.len();
    for column in 0..=columns {
        _ = writeln!(globals, "%at{column} = OpConstant %int {column}");
        let pointer =
            format!("%to{column} = OpAccessChain %to_value %rows %at0 %own %at{column}\n");
        code.extend((column < columns).then_some(pointer));
    }
    for (column, name) in INPUTS.iter().enumerate() {
        if is_constant {
            _ = writeln!(notes, "OpDecorate %{name} SpecId {column}");
            _ = writeln!(globals, "%{name} = OpSpecConstant %L 1");
        } else {
            _ = writeln!(code, "%{name} = OpLoad %L %to{column}");
        }
    }
    let mut last = 0;
    for (column, (text, _)) in (INPUTS.len()..).zip(operations) {
        for step in text.replace("%_", "%LAST").split("; ") {
            let [op, ty, operands] = step.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!() };
            let operands = operands.replace("LAST", &format!("r{last}"));
            last += 1;
            _ = match is_constant {
                true => writeln!(globals, "%r{last} = OpSpecConstantOp %{ty} {op} {operands}"),
                false => writeln!(code, "%r{last} = Op{op} %{ty} {operands}"),
            };
        }
        _ = writeln!(code, "OpStore %to{column} %r{last}");
    }
    let stride = 8 * lanes.next_power_of_two();
    let row_stride = stride * columns;
    assemble(&format!(
        r#"OpCapability Shader OpCapability Int64 OpCapability Int16 OpCapability Float64
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %id
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %id BuiltIn GlobalInvocationId
        OpDecorate %row ArrayStride {stride} OpDecorate %all ArrayStride {row_stride}
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
        OpDecorate %rows DescriptorSet 0 OpDecorate %rows Binding 0
        {notes}
        %void = OpTypeVoid %signature = OpTypeFunction %void
        %int = OpTypeInt 32 1 %ints = OpTypeVector %int 3
        {globals}
        %P = OpTypeStruct %L %L
        %row = OpTypeArray %L %at{columns} %all = OpTypeRuntimeArray %row %block = OpTypeStruct %all
        %to_block = OpTypePointer StorageBuffer %block %to_value = OpTypePointer StorageBuffer %L
        %rows = OpVariable %to_block StorageBuffer
        %to_ints = OpTypePointer Input %ints %id = OpVariable %to_ints Input
        %main = OpFunction %void None %signature %start = OpLabel
        %ids = OpLoad %ints %id %own = OpCompositeExtract %int %ids 0
        {code}
        OpReturn OpFunctionEnd"#
    ))
}

/// Runs the shader on `cases`, and compares each result with Rust's.
fn check(gpu: &Gpu, operations: &[Operation], lanes: usize, cases: &[Case], is_constant: bool) {
    let (columns, padded) = (INPUTS.len() + operations.len(), lanes.next_power_of_two());
    let at = |case: usize, column: usize| (case / lanes * columns + column) * padded + case % lanes;
    let inputs = |&Case { a, b, d, n, m }| [a, b, d, n, m];
    let mut values = vec![0; cases.len() / lanes * columns * padded];
    for (index, case) in cases.iter().enumerate() {
        (0..).zip(inputs(case)).for_each(|(column, value)| values[at(index, column)] = value);
    }
    let constants = if is_constant { &inputs(&cases[0])[..] } else { &[] };
    let (words, rows) = (shader(operations, lanes, is_constant), (cases.len() / lanes) as u32);
    let values = dispatch(gpu, words, constants, rows, &values);
    for (column, (text, expected)) in (INPUTS.len()..).zip(operations) {
        for (index, &case) in cases.iter().enumerate() {
            assert_eq!(values[at(index, column)], expected(case), "{text} of {case:x?}");
        }
    }
}

#[test]
fn scalars_and_vectors_compute_as_rust_does() {
    let gpu = Gpu::new(&mended("hide=shaderInt64"));
    for lanes in [1, 3] {
        check(&gpu, &[CONSTANT, IN_FUNCTIONS].concat(), lanes, &cases(), false);
    }
}

#[test]
fn bit_fields_and_counts_are_as_rust_s() {
    check(&Gpu::new(&mended("hide=shaderInt64")), BITS, 1, &cases(), false);
}

#[test]
fn specialization_constants_compute_as_rust_does() {
    let gpu = Gpu::new(&mended("hide=shaderInt64"));
    for case in cases().into_iter().skip(500).step_by(301) {
        check(&gpu, CONSTANT, 1, &[case], true);
    }
}
