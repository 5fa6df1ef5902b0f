//! Records a draw so that each primitive sees what the earlier ones wrote: as [`cut`] plans it or,
//! where there is no plan, as far as barriers between whole draws go.

use std::sync::atomic::Ordering::Relaxed;

use vkmend::cut::Piece;

use super::Recording;
use super::cut::{self, Draw, Method, Plan, Shape, Situation};
use super::draw::{Call, Job};
use super::vertices::IndexBuffer;
use crate::fetch::pipeline::state::flipped;
use crate::fetch::pipeline::{Key, Pieces};
use crate::frame::VkResult;
use crate::vk::{self, DynamicState as State};

const INDIRECT: &str = "the arguments of an indirect draw are not known while recording";

impl Recording {
    /// Draws a call whose primitives may read what earlier ones wrote. False if it is left whole.
    pub(super) fn draw_apart(&mut self, job: Job, call: Call) -> VkResult<bool> {
        if matches!(call, Call::Indirect { count: 0, .. }) {
            return Ok(false);
        }
        let draws = call.direct().unwrap_or_default();
        let situation = self.situation(job, draws);
        let plan = |situation| cut::plan(&situation, call.direct().ok_or(INDIRECT)?);
        let why = match situation.and_then(plan) {
            Ok(None) => return Ok(false),
            Ok(Some(plan)) => return self.draw_cut(job, plan, draws).map(|()| true),
            Err(why) => why,
        };
        if !job.pipeline.reported.swap(true, Relaxed) {
            let pipeline = job.pipeline;
            log!(
                job.fetch.context.log,
                Error,
                "{pipeline} fetches what it writes, but overlapping primitives within one of its \
                 draws are not ordered: {why}"
            );
        }
        // The draws of one call can still be kept apart, unless a shader may count them.
        let Ok(Situation { uses, can_tell, .. }) = situation else { return Ok(false) };
        let count =
            if let Call::Indirect { count, .. } = call { count } else { draws.len() as u32 };
        if count < 2 || (uses.draw_index && !can_tell) {
            return Ok(false);
        }
        let pieces = if uses.draw_index { Pieces::Offsets } else { Pieces::Nothing };
        let variant =
            job.pipeline.variant(job.fetch, &Key { pieces, ..job.variant.key.clone() })?;
        let commands = &job.fetch.commands;
        for index in 0..count {
            self.prepare(
                job,
                variant,
                Some(Piece { only_primitive: -1, draw_index: index as i32, ..Piece::default() }),
            )?;
            // SAFETY: it is one draw of the application's call.
            unsafe {
                match call {
                    Call::Indirect { indexed, buffer, offset, stride, .. } => {
                        let draw = if indexed {
                            commands.draw_indexed_indirect
                        } else {
                            commands.draw_indirect
                        };
                        draw(
                            self.handle,
                            buffer,
                            offset + u64::from(index) * u64::from(stride),
                            1,
                            stride,
                        );
                    }
                    _ => draws[index as usize].record(commands, self.handle),
                }
            }
        }
        Ok(true)
    }

    fn situation(
        &self,
        Job { fetch, pipeline, program, variant }: Job,
        draws: &[Draw],
    ) -> Result<Situation, &'static str> {
        let (recipe, uses) = (&pipeline.recipe, program.uses?);
        // No pipeline may be bound during transform feedback.
        let other_variants = recipe.unknown.is_none() && !uses.transform_feedback;
        let state = program.state.with(&recipe.dynamic, &self.dynamic);
        let listed = |draw: &Draw| {
            draw.count < Shape::of(state.topology).size || self.list(fetch, &state, draw).is_some()
        };
        Ok(Situation {
            state,
            can_list: self.listing.made.is_some() && draws.iter().all(listed),
            uses,
            divisors: self
                .vertices
                .instanced(program, &recipe.dynamic)
                .iter()
                .any(|binding| binding.divisor != 1),
            can_flip: other_variants || recipe.dynamic.contains(&State::FRONT_FACE),
            can_tell: other_variants
                && variant.extended.as_ref().is_some_and(|extended| extended.own.room.piece),
            // Early tests would let the discarded primitives write depth and count in queries.
            can_select: fetch.setup.primitive_id && !program.usage.early_fragment_tests,
        })
    }

    fn draw_cut(&mut self, job: Job, plan: Plan, draws: &[Draw]) -> VkResult<()> {
        let Job { fetch, pipeline, program, .. } = job;
        let dynamic = &pipeline.recipe.dynamic;
        let flips = plan.method == Method::Windows { flip: true };
        let flips_dynamically = flips && dynamic.contains(&State::FRONT_FACE);
        let variant = |flipped| {
            pipeline
                .variant(fetch, &Key { flipped, pieces: plan.pieces, ..job.variant.key.clone() })
        };
        let variants = [variant(false)?, variant(flips && !flips_dynamically)?];
        let (handle, face) = (self.handle, self.dynamic.front_face);
        // SAFETY: it is called only where the state is dynamic.
        let set_face = |flip| unsafe {
            (fetch.states.front_face)(handle, if flip { flipped(face) } else { face })
        };

        self.draws_cut += 1;
        for (draw_index, &draw) in (0..).zip(draws) {
            if plan.method == Method::FanIndices && draw.count >= 3 {
                let stored = self.scratch.store(fetch, &plan.fan_indices(&draw))?;
                IndexBuffer {
                    buffer: stored.buffer,
                    offset: stored.offset,
                    size: None,
                    kind: vk::IndexType::UINT32,
                }
                .record(fetch, handle);
            }
            if plan.method == Method::Listed {
                let state = program.state.with(dynamic, &self.dynamic);
                self.list(fetch, &state, &draw).inspect(|list| list.record(fetch, handle));
            }
            for instance in 0..draw.instances {
                let mut cuts = plan.cuts(draw, draw_index, instance).peekable();
                if cuts.peek().is_none() {
                    break;
                }
                if plan.moves_buffers {
                    self.vertices.advance(fetch, handle, program, dynamic, instance);
                }
                for cut in cuts {
                    self.prepare(job, variants[usize::from(cut.flipped)], Some(cut.piece))?;
                    if flips_dynamically {
                        set_face(cut.flipped);
                    }
                    // SAFETY: it draws a part of what the application did.
                    unsafe { cut.draw.record(&fetch.commands, handle) };
                }
            }
        }

        if flips_dynamically {
            set_face(false);
        }
        if plan.moves_buffers {
            self.vertices.advance(fetch, handle, program, dynamic, 0);
        }
        if let Some(indices) = self
            .vertices
            .indices
            .filter(|_| matches!(plan.method, Method::FanIndices | Method::Listed))
        {
            indices.record(fetch, handle);
        }
        Ok(())
    }
}
