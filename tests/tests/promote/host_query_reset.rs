//! `VK_EXT_host_query_reset` on a driver without it, against one with it.

use vk::QueryResultFlags as Flags;

use crate::*;

const QUERIES: u32 = 4;
const UNTOUCHED: u64 = 77;

fn setups() -> [Setup; 2] {
    ["adreno-650,hide=VK_EXT_host_query_reset", "adreno-650"].map(|weakness| {
        let setup = on_vulkan_1_1(weakness).extensions(&[vk::EXT_HOST_QUERY_RESET_NAME]);
        // Validation does not know that an unavailable result may be asked for.
        Setup { every_queue: true, ..setup }.allow("VUID-vkGetQueryPoolResults-None-09401")
    })
}

struct Scene<'a> {
    gpu: &'a Gpu,
    pool: vk::QueryPool,
    pass: Pass,
    pipeline: Pipeline,
}

impl<'a> Scene<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let info = vk::QueryPoolCreateInfo::default().query_count(QUERIES);
        // SAFETY: the create info has no pointers.
        let pool = unsafe { gpu.device.create_query_pool(&info, None) }.unwrap();
        let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(vk::Format::R8_UNORM, 1, 1))]);
        let white = "layout(location = 0) out float color; void main() { color = 1; }";
        let pipeline = gpu.pipeline(&pass, &Graphics::new(white));
        Self { gpu, pool: gpu.own(pool, ash::Device::destroy_query_pool), pass, pipeline }
    }

    fn reset(&self, first: u32, count: u32) {
        let table = ash::ext::host_query_reset::Device::new(&self.gpu.instance, &self.gpu.device);
        // SAFETY: the queries are in the pool, and nothing uses them.
        unsafe { (table.fp().reset_query_pool_ext)(table.device(), self.pool, first, count) }
    }

    /// Has each of these queries count that many samples.
    fn count(&self, cmd: Cmd, samples: &[(u32, u32)]) {
        cmd.render(&self.pass, || {
            cmd.bind(self.pipeline);
            for &(query, samples) in samples {
                record!(cmd, cmd_begin_query(self.pool, query, vk::QueryControlFlags::PRECISE));
                (0..samples).for_each(|_| cmd.draw(0..3));
                record!(cmd, cmd_end_query(self.pool, query));
            }
        })
    }

    /// Whether all are ready, and each query's count and availability.
    fn results(&self, flags: Flags) -> (bool, [[u64; 2]; QUERIES as usize]) {
        let mut all = [[UNTOUCHED; 2]; QUERIES as usize];
        let flags = flags | Flags::TYPE_64 | Flags::WITH_AVAILABILITY;
        // SAFETY: `all` has room for each query's result.
        let result =
            unsafe { self.gpu.device.get_query_pool_results(self.pool, 0, &mut all, flags) };
        (result.is_ok(), all)
    }
}

#[test]
fn a_reset_query_is_unavailable_until_it_counts_again() {
    each(setups(), |gpu| {
        let (scene, gone) = (Scene::new(gpu), [UNTOUCHED, 0]);
        scene.reset(0, QUERIES);
        gpu.run(|cmd| scene.count(cmd, &[(0, 1), (1, 2), (2, 3), (3, 4)]));
        assert_eq!(scene.results(Flags::WAIT), (true, [[1, 1], [2, 1], [3, 1], [4, 1]]));

        scene.reset(1, 2);
        assert_eq!(scene.results(Flags::empty()), (false, [[1, 1], gone, gone, [4, 1]]));
        assert_eq!(scene.results(Flags::PARTIAL).1[1], [0, 0]);
        gpu.run(|cmd| scene.count(cmd, &[(2, 5)]));
        assert_eq!(scene.results(Flags::empty()), (false, [[1, 1], gone, [5, 1], [4, 1]]));
    });
}

#[test]
fn a_query_is_reset_for_a_queue_that_did_not_carry_the_reset() {
    each(setups(), |gpu| {
        let scene = Scene::new(gpu);
        let counting =
            [gpu.record(|cmd| scene.count(cmd, &[(0, 1), (1, 1), (2, 1), (3, 2)])).unwrap()];
        let (batch, done) = (vk::SubmitInfo::default().command_buffers(&counting), fence(gpu));
        scene.reset(0, QUERIES);
        // SAFETY: the device has two queues, which only this thread uses.
        unsafe {
            gpu.device.queue_submit(gpu.queue, &[], vk::Fence::null()).unwrap();
            gpu.device.queue_submit(gpu.device.get_device_queue(0, 1), &[batch], done).unwrap();
            gpu.device.wait_for_fences(&[done], true, u64::MAX).unwrap();
        }
        assert_eq!(scene.results(Flags::WAIT).1[3], [2, 1]);
    });
}

#[test]
fn a_pool_may_go_while_its_reset_is_pending_or_running() {
    let gpu = &Gpu::new(&setups()[0]);
    let mut counts = Vec::new();
    for is_submitted in [true, false, true, true] {
        gpu.case(is_submitted, || {
            Scene::new(gpu).reset(0, QUERIES);
            if is_submitted {
                // SAFETY: only this thread uses the queue.
                unsafe { gpu.device.queue_submit(gpu.queue, &[], vk::Fence::null()) }.unwrap();
            }
        });
        counts.push(gpu.probe().live());
    }
    assert_eq!(counts[2], counts[3]);
}
