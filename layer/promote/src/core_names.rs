//! The names without a suffix that Vulkan 1.2 and 1.3 give to the commands of extensions. Each goes
//! straight to the spelling that is there beneath, so it costs nothing. A version has even the commands
//! of a feature that is off, which may not be called: those are its hooks.

use vkmend_vk::commands as c;
use vkmend_vk::vk;

use crate::part::Part;
use crate::version;

const NAMES: Part = Part {
    is_missing: |part, driver| vk::api_version_minor(driver.api_version) < part.core_minor,
    is_used: |_, _, _| false,
    ..version::PART
};

pub const OF_1_2: Part = Part {
    core_minor: 2,
    hooks: &[&[
        c::cmd_draw_indexed_indirect_count.absent_hook(),
        c::cmd_draw_indirect_count.absent_hook(),
    ]],
    brings: &[
        c::cmd_begin_render_pass2.command(),
        c::cmd_draw_indexed_indirect_count.command(),
        c::cmd_draw_indirect_count.command(),
        c::cmd_end_render_pass2.command(),
        c::cmd_next_subpass2.command(),
        c::create_render_pass2.command(),
        c::get_buffer_device_address.command(),
        c::get_buffer_opaque_capture_address.command(),
        c::get_device_memory_opaque_capture_address.command(),
        c::get_semaphore_counter_value.command(),
        c::reset_query_pool.command(),
        c::signal_semaphore.command(),
        c::wait_semaphores.command(),
    ],
    ..NAMES
};

pub const OF_1_3: Part = Part {
    hooks: &[&[c::cmd_begin_rendering.absent_hook(), c::cmd_end_rendering.absent_hook()]],
    brings: &[
        c::cmd_begin_rendering.command(),
        c::cmd_bind_vertex_buffers2.command(),
        c::cmd_blit_image2.command(),
        c::cmd_copy_buffer2.command(),
        c::cmd_copy_buffer_to_image2.command(),
        c::cmd_copy_image2.command(),
        c::cmd_copy_image_to_buffer2.command(),
        c::cmd_end_rendering.command(),
        c::cmd_pipeline_barrier2.command(),
        c::cmd_reset_event2.command(),
        c::cmd_resolve_image2.command(),
        c::cmd_set_cull_mode.command(),
        c::cmd_set_depth_bias_enable.command(),
        c::cmd_set_depth_bounds_test_enable.command(),
        c::cmd_set_depth_compare_op.command(),
        c::cmd_set_depth_test_enable.command(),
        c::cmd_set_depth_write_enable.command(),
        c::cmd_set_event2.command(),
        c::cmd_set_front_face.command(),
        c::cmd_set_primitive_restart_enable.command(),
        c::cmd_set_primitive_topology.command(),
        c::cmd_set_rasterizer_discard_enable.command(),
        c::cmd_set_scissor_with_count.command(),
        c::cmd_set_stencil_op.command(),
        c::cmd_set_stencil_test_enable.command(),
        c::cmd_set_viewport_with_count.command(),
        c::cmd_wait_events2.command(),
        c::cmd_write_timestamp2.command(),
        c::create_private_data_slot.command(),
        c::destroy_private_data_slot.command(),
        c::get_device_buffer_memory_requirements.command(),
        c::get_device_image_memory_requirements.command(),
        c::get_device_image_sparse_memory_requirements.command(),
        c::get_private_data.command(),
        c::queue_submit2.command(),
        c::set_private_data.command(),
    ],
    ..NAMES
};
