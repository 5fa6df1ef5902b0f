//! DXVK makes pools of pipeline statistics whether or not the device has them
//! (VUID-VkQueryPoolCreateInfo-queryType-00791), and crashes if that fails. On such a device it gets a pool
//! that counts nothing. The feature is not offered.

use std::ffi::c_void;
use std::sync::Arc;

use vkmend_policy::{Driver, Feature};
use vkmend_vk::log::Log;
use vkmend_vk::vk::{self, QueryResultFlags as Flags};
use vkmend_vk::{Allocator, HandleMap, VkResult, commands, hooks, log, service};

use crate::maintenance;
use crate::part::{Beneath, Part, State};

pub const PART: Part = Part {
    is_missing: |_, driver| is_needed(driver),
    can_serve: is_needed,
    is_used: |_, _, _| true,
    ..maintenance::<Statistics>("pipeline statistics are all zero", &[HOOKS])
};

fn is_needed(driver: &Driver) -> bool {
    driver.engine == "DXVK" && !driver.has(Feature::pipelineStatisticsQuery)
}

commands! {
    struct Calls {
        create_query_pool, destroy_query_pool, get_query_pool_results, cmd_begin_query, cmd_end_query,
    }
}

struct Statistics {
    calls: Calls,
    /// With how many numbers a result has. Each is an occlusion pool, which is only ever reset.
    pools: HandleMap<usize>,
    log: Arc<Log>,
}

service!(Statistics, log);

impl State for Statistics {
    unsafe fn new(Beneath { lookup, log, .. }: &Beneath) -> VkResult<Self> {
        Ok(Self { calls: Calls::load(lookup), pools: HandleMap::new(), log: Arc::clone(log) })
    }
}

hooks!(
    unsafe fn create_query_pool(
        part: &Statistics,
        device: vk::Device,
        info: *const vk::QueryPoolCreateInfo,
        allocator: Allocator,
        out: *mut vk::QueryPool,
    ) -> VkResult<()> {
        // SAFETY: `info` is a create info, and the driver has written `out` once it succeeds.
        unsafe {
            if (*info).query_type != vk::QueryType::PIPELINE_STATISTICS {
                return (part.calls.create_query_pool)(device, info, allocator, out).result();
            }
            log!(part.log, Info, "the driver has no pipeline statistics, so DXVK will read zeros");
            let occlusion = vk::QueryPoolCreateInfo::default().query_count((*info).query_count);
            (part.calls.create_query_pool)(device, &occlusion, allocator, out).result()?;
            part.pools.insert(*out, (*info).pipeline_statistics.as_raw().count_ones() as usize);
        }
        Ok(())
    }

    unsafe fn destroy_query_pool(
        part: &Statistics,
        device: vk::Device,
        pool: vk::QueryPool,
        allocator: Allocator,
    ) {
        part.pools.remove(pool);
        // SAFETY: `pool` and `allocator` go down as they came.
        unsafe { (part.calls.destroy_query_pool)(device, pool, allocator) }
    }

    unsafe fn cmd_begin_query(
        part: &Statistics,
        buffer: vk::CommandBuffer,
        pool: vk::QueryPool,
        query: u32,
        flags: vk::QueryControlFlags,
    ) {
        if part.pools.get(pool).is_none() {
            // SAFETY: the arguments go down as they came.
            unsafe { (part.calls.cmd_begin_query)(buffer, pool, query, flags) }
        }
    }

    unsafe fn cmd_end_query(
        part: &Statistics,
        buffer: vk::CommandBuffer,
        pool: vk::QueryPool,
        query: u32,
    ) {
        if part.pools.get(pool).is_none() {
            // SAFETY: the arguments go down as they came.
            unsafe { (part.calls.cmd_end_query)(buffer, pool, query) }
        }
    }

    unsafe fn get_query_pool_results(
        part: &Statistics,
        device: vk::Device,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
        bytes: usize,
        data: *mut c_void,
        stride: vk::DeviceSize,
        flags: Flags,
    ) -> VkResult<()> {
        let next = part.calls.get_query_pool_results;
        // SAFETY: `data` has room for the numbers that `flags` ask for, `stride` bytes apart.
        unsafe {
            let Some(values) = part.pools.get(pool) else {
                return next(device, pool, first, count, bytes, data, stride, flags).result();
            };
            let availability = flags.contains(Flags::WITH_AVAILABILITY).then_some(1);
            for query in 0..count as usize {
                let result = data.byte_add(query * stride as usize);
                for (index, number) in
                    std::iter::repeat_n(0, *values).chain(availability).enumerate()
                {
                    match flags.contains(Flags::TYPE_64) {
                        true => result.cast::<u64>().add(index).write_unaligned(number.into()),
                        false => result.cast::<u32>().add(index).write_unaligned(number),
                    }
                }
            }
        }
        Ok(())
    }
);
