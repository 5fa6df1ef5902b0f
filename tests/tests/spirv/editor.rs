//! The editor's helpers, on the shapes of code that are hardest for them.

use rspirv::spirv::StorageClass::{Input, Output};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op};
use vkmend::editor::Editor;
use vkmend::module::{EntryPoint, Locations, Module, Scalar, Section, instructions};
use vkmend::{DrawData, Result};

use crate::support::{Case, disassemble, validate};

/// The module after `change` to its first entry point, which must leave it valid.
fn edit(
    case: &Case,
    change: impl FnOnce(&mut Editor, EntryPoint) -> Result<()>,
) -> Result<Vec<u32>> {
    validate(&case.words);
    edit_any(&case.words, change)
}

/// [`edit`], for a module that need not be valid before the change.
fn edit_any(
    words: &[u32],
    change: impl FnOnce(&mut Editor, EntryPoint) -> Result<()>,
) -> Result<Vec<u32>> {
    let module = Module::parse(words)?;
    let entry = module.entry_points().next().unwrap();
    let mut editor = Editor::for_entry(&module, entry);
    change(&mut editor, entry)?;
    let words = editor.finish()?.unwrap();
    validate(&words);
    Ok(words)
}

fn count(words: &[u32], op: Op) -> usize {
    instructions(words).filter(|inst| inst.is(op)).count()
}

const LOOPS: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Fragment %main "main" %color
    OpEntryPoint Fragment %other "other" %color
    OpExecutionMode %main OriginUpperLeft
    OpExecutionMode %main EarlyFragmentTests
    OpExecutionMode %other OriginUpperLeft
    OpDecorate %color Location 0
    OpDecorate %texture DescriptorSet 0
    OpDecorate %texture Binding 0
    OpDecorate %sampler DescriptorSet 0
    OpDecorate %sampler Binding 1
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %bool = OpTypeBool
    %float = OpTypeFloat 32
    %vec4 = OpTypeVector %float 4
    %zero = OpConstantNull %vec4
    %again = OpSpecConstantFalse %bool
    %Image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %Sampler = OpTypeSampler
    %Sampled = OpTypeSampledImage %Image
    %ToImage = OpTypePointer UniformConstant %Image
    %ToSampler = OpTypePointer UniformConstant %Sampler
    %ToColor = OpTypePointer Output %vec4
    %texture = OpVariable %ToImage UniformConstant
    %sampler = OpVariable %ToSampler UniformConstant
    %color = OpVariable %ToColor Output
    %main = OpFunction %void None %fn
    %start = OpLabel
    %t = OpLoad %Image %texture
    %s = OpLoad %Sampler %sampler
    %both = OpSampledImage %Sampled %t %s
    OpStore %color %zero
    %texel = OpImageSampleImplicitLod %vec4 %both %zero
    OpBranch %single
    %single = OpLabel
    %a = OpPhi %vec4 %texel %start %b %single
    OpStore %color %a
    %b = OpFAdd %vec4 %a %a
    OpStore %color %b
    OpLoopMerge %header %single None
    OpBranchConditional %again %single %header
    %header = OpLabel
    %c = OpPhi %vec4 %b %single %d %continue
    OpStore %color %c
    OpLoopMerge %end %continue None
    OpBranchConditional %again %continue %end
    %continue = OpLabel
    %d = OpPhi %vec4 %c %header
    OpStore %color %d
    OpBranch %header
    %end = OpLabel
    OpReturn
    OpFunctionEnd
    %other = OpFunction %void None %fn
    %only = OpLabel
    %call = OpFunctionCall %void %leaf
    OpReturn
    OpFunctionEnd
    %leaf = OpFunction %void None %fn
    %body = OpLabel
    OpReturn
    OpFunctionEnd"#;

#[test]
fn an_if_may_split_any_block() {
    let words = edit(&Case::new("loops.spvasm", LOOPS), |editor, _| {
        let module = editor.module();
        let stores: Vec<_> =
            module.section(Section::Functions).filter(|it| it.is(Op::Store)).collect();
        let boolean = editor.boolean();
        let condition = editor.global(Op::SpecConstantTrue, boolean, &[]);
        for &store in stores.iter().rev() {
            let ty = module.type_of(store.word(2)).unwrap();
            let value = editor.replace(store).if_value(condition, ty, |editor, taken| {
                editor.if_then(condition, |_| {});
                if taken { store.word(2) } else { editor.null(ty) }
            });
            editor.if_then(condition, |editor| editor.emit(Op::Store, &[store.word(1), value]));
        }
        Ok(())
    });
    assert_eq!(count(&words.unwrap(), Op::SelectionMerge), 5 * 4);
}

/// Older validators accepted such a header, and drivers still do.
#[test]
fn an_if_may_split_a_loop_header_that_chooses_between_two_paths() {
    for (target, join, unreachable) in
        [("%join", "%join = OpLabel\nOpBranch %continue", 0), ("%continue", "", 1)]
    {
        let paths = format!(
            "OpBranchConditional %again %left %right
            %left = OpLabel
            OpBranchConditional %again {target} %end
            %right = OpLabel
            OpBranch {target}
            {join}"
        );
        let source = LOOPS.replace("OpBranchConditional %again %continue %end", &paths);
        let source = source.replace("OpPhi %vec4 %c %header", "OpCopyObject %vec4 %c");
        let words = edit_any(&Case::new("paths.spvasm", &source).words, |editor, _| {
            let (module, boolean) = (editor.module(), editor.boolean());
            let condition = editor.global(Op::SpecConstantTrue, boolean, &[]);
            let stores = module.section(Section::Functions).filter(|it| it.is(Op::Store));
            stores.for_each(|store| editor.guard(store, condition, 0));
            Ok(())
        });
        assert_eq!(count(&words.unwrap(), Op::Unreachable), unreachable);
    }
}

#[test]
fn a_new_main_takes_the_modes_and_other_entry_points_go() {
    let words = edit(&Case::new("loops.spvasm", LOOPS), |editor, entry| {
        let block =
            editor.draw_block(entry, "data", DrawData { set: 1, binding: 0, offset: 32 }, 20)?;
        editor.add_mode(ExecutionMode::DepthReplacing, &[]);
        editor.remove_mode(ExecutionMode::EarlyFragmentTests);
        for name in ["inner", "outer"] {
            editor.wrap(name, |editor, main| {
                editor.call(main);
                let write = editor.procedure("write", |editor| {
                    let depth =
                        editor.built_in(entry, Output, BuiltIn::FragDepth, (Scalar::Float, 1));
                    let value = editor.load_draw_word(block, 4, Scalar::Float);
                    editor.store(depth, None, value);
                    Ok(())
                })?;
                editor.call(write);
                Ok(())
            })?;
        }
        Ok(())
    })
    .unwrap();
    let module = Module::parse(&words).unwrap();
    let [entry] = module.entry_points().collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(module.call_order([entry.function()]).unwrap().len(), 5);
    assert!(module.has_mode(entry, ExecutionMode::DepthReplacing));
    assert!(!module.has_mode(entry, ExecutionMode::EarlyFragmentTests));
}

#[test]
fn members_of_blocks_become_private() {
    for flags in ["spirv1.0", "spirv1.6 -gVS"] {
        let source = format!(
            "// test: {flags}
            layout(triangles) in; layout(points, max_vertices = 4) out;
            void emit(int i) {{ gl_ClipDistance = gl_in[i].gl_ClipDistance; EmitVertex(); }}
            void main() {{
                gl_Position = gl_in[0].gl_Position; emit(1);
                gl_ClipDistance[0] = gl_in[2].gl_ClipDistance[0]; EmitVertex();
            }}"
        );
        let source = format!(
            "in gl_PerVertex {{ vec4 gl_Position; float gl_ClipDistance[1]; }} gl_in[];
            out gl_PerVertex {{ vec4 gl_Position; float gl_ClipDistance[1]; }};\n{source}"
        );
        let words = edit(&Case::new("a.geom", &source), |editor, entry| {
            let find =
                |class| editor.module().built_in(entry, class, BuiltIn::ClipDistance).unwrap();
            let slots = [Input, Output].map(find);
            assert_eq!(slots.map(|slot| slot.vertices.is_some()), [true, false]);
            let private = editor.make_private(entry, &slots)?[1];
            let varying = editor.located(entry, Output, 3, private.ty, None);
            editor.at_each_vertex("copy", |editor| {
                let distances = editor.load(private, None);
                editor.store(varying, None, distances);
                Ok(())
            })
        })
        .unwrap();
        // Of the chains into the blocks, only the two for the position are left.
        let module = Module::parse(&words).unwrap();
        let is_block = |id| {
            module.def(id).is_some_and(|it| [Input as u32, Output as u32].contains(&it.word(3)))
        };
        let chains =
            instructions(&words).filter(|it| it.is(Op::AccessChain) && is_block(it.word(3)));
        assert_eq!(chains.count(), 2, "{}", disassemble(&words));
        assert_eq!(count(&words, Op::FunctionCall), 3);
    }
}

#[test]
fn a_block_that_is_copied_whole_is_taken_apart() {
    let source = r#"
        OpCapability Geometry
        OpCapability ClipDistance
        OpMemoryModel Logical GLSL450
        OpEntryPoint Geometry %main "main" %in %out
        OpExecutionMode %main InputLines
        OpExecutionMode %main OutputPoints
        OpExecutionMode %main OutputVertices 1
        OpDecorate %Block Block
        OpMemberDecorate %Block 0 BuiltIn Position
        OpMemberDecorate %Block 1 BuiltIn ClipDistance
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %float = OpTypeFloat 32
        %int = OpTypeInt 32 1
        %one = OpConstant %int 1
        %two = OpConstant %int 2
        %vec4 = OpTypeVector %float 4
        %Distances = OpTypeArray %float %two
        %Block = OpTypeStruct %vec4 %Distances
        %Blocks = OpTypeArray %Block %two
        %null = OpConstantNull %Block
        %ToAll = OpTypePointer Input %Blocks
        %ToOne = OpTypePointer Input %Block
        %ToOut = OpTypePointer Output %Block
        %in = OpVariable %ToAll Input
        %out = OpVariable %ToOut Output %null
        %main = OpFunction %void None %fn
        %start = OpLabel
        %all = OpLoad %Blocks %in
        %first = OpCompositeExtract %Block %all 0
        OpStore %out %first
        %second = OpAccessChain %ToOne %in %one
        OpCopyMemory %out %second
        OpReturn
        OpFunctionEnd"#;
    let mut private = Vec::new();
    let words = edit(&Case::new("a.spvasm", source), |editor, entry| {
        let find = |class| editor.module().built_in(entry, class, BuiltIn::ClipDistance).unwrap();
        private = editor.make_private(entry, &[Input, Output].map(find))?;
        Ok(())
    })
    .unwrap();
    let uses =
        |op, word, id| instructions(&words).filter(|it| it.is(op) && it.word(word) == id).count();
    assert_eq!(uses(Op::AccessChain, 3, private[0].variable), 3);
    assert_eq!(uses(Op::Store, 1, private[1].variable), 2);
    assert_eq!(count(&words, Op::CopyMemory), 0);
}

#[test]
fn a_variable_becomes_private_unless_it_is_interpolated() {
    let run = |value: &str| {
        let source = format!(
            "layout(location = 0) in vec4 v[2]; layout(location = 0) out vec4 color;
            void main() {{ color = {value}; color.x = modf(v[0].y, color.y); }}"
        );
        edit(&Case::new("a.frag", &source), |editor, entry| {
            let slots = [Input, Output].map(|class| editor.module().slots(entry, class)[0]);
            editor.make_private(entry, &slots)?;
            slots.iter().for_each(|slot| editor.delete(slot.variable));
            Ok(())
        })
    };
    let words = run("v[1]").unwrap();
    assert!(Module::parse(&words).unwrap().entry_points().next().unwrap().interface().is_empty());
    let error = run("interpolateAtCentroid(v[1])").unwrap_err().to_string();
    assert!(error.contains("it interpolates an input"), "{error}");
}

#[test]
fn free_locations_follow_types_blocks_and_specialization() {
    let source = "layout(vertices = 3) out; layout(constant_id = 7) const int n = 1;
        layout(location = 0) out dvec3 wide[];
        layout(location = 3) out B { mat2 m; layout(location = 8, component = 1) float f; } b[];
        layout(location = 10) patch out vec4 each[n];
        void main() { wide[gl_InvocationID].x = b[0].f + each[0].x; gl_TessLevelOuter[0] = 1; }";
    let case = Case::new("a.tesc", source);
    let mut module = Module::parse(&case.words).unwrap();
    let entry = module.entry_points().next().unwrap();
    let taken = module.locations(entry, Output).unwrap();
    assert_eq!(taken, Locations(0b101_0001_1011));
    let free = [(1, 32), (2, 32), (4, 15), (4, 14)].map(|(n, limit)| taken.first_free(n, limit));
    assert_eq!(free, [Some(2), Some(5), Some(11), None]);
    let member = module.located(entry, Output).unwrap().into_iter().find(|it| it.location == 8);
    assert_eq!(module.slot_decoration(member.unwrap().slot, Decoration::Component), Some(1));

    module.specialize(|id| (id == 7).then_some(3));
    assert_eq!(module.locations(entry, Output).unwrap(), taken | Locations::range(10, 3));
}
