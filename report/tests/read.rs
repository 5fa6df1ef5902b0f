//! One small invented device, in both formats.

use ash::vk::{self, FormatFeatureFlags2 as Bits};
use serde_json::{Map, Value, json};
use vkmend_policy::registry::{CORE_FEATURES, LIMITS};
use vkmend_policy::{Feature, Limit, Property};
use vkmend_report::{Ids, MAX_BYTES, QueueFamily, Report, parse};

/// `given`, and zero for the other limits.
fn limits(given: Value) -> Value {
    let zero = |count| if count > 1 { json!(vec![0; count]) } else { json!(0) };
    let mut limits: Map<_, _> = LIMITS.iter().map(|it| (it.id.into(), zero(it.count))).collect();
    limits.extend(given.as_object().unwrap().clone());
    limits.into()
}

fn features(value: fn(bool) -> Value) -> Value {
    CORE_FEATURES.iter().map(|&it| (it.name(), value(it == Feature::logicOp))).collect()
}

fn gpuinfo() -> Value {
    json!({
        "properties": {
            "apiVersion": vk::API_VERSION_1_1,
            "deviceName": "Pebble", "vendorID": 5045, "deviceID": -2,
            "limits": limits(json!({
                "sparseAddressSpaceSize": "0x100000000", "minTexelGatherOffset": -8,
                "maxDrawIndirectCount": -1, "pointSizeRange": [0.5, 64],
                "framebufferColorSampleCounts": 5,
            })),
            "subgroupProperties": { "supportedOperations": 3 },
        },
        "queues": [{ "queueFlags": 3, "queueCount": 2 }],
        "features": features(|on| u8::from(on).into()),
        "extensions": [
            { "extensionName": "VK_EXT_transform_feedback", "specVersion": 1 },
            { "extensionName": "VK_EXT_depth_clip_enable", "specVersion": 1 },
        ],
        "formats": [
            [157, { "optimalTilingFeatures": 0x4001 }],
            [39, { "bufferFeatures": 0x40, "supported": true }],
            [1, { "bufferFeatures": 0 }],
            [1_000_156_000, { "optimalTilingFeatures": 1 }],
        ],
        "extended": {
            "devicefeatures2": [
                { "name": "transformFeedback", "supported": true },
                { "name": "geometryStreams", "supported": false },
                { "name": "notInventedYet", "supported": true },
            ],
            "deviceproperties2": [
                { "name": "transformFeedbackDraw", "value": "true" },
                { "name": "maxTransformFeedbackBufferSize", "value": "268435456" },
            ],
        },
    })
}

fn profile() -> Value {
    json!({
        "profiles": { "VP_PEBBLE": { "label": "Pebble", "capabilities": ["device"] } },
        "capabilities": { "device": {
            "extensions": { "VK_EXT_transform_feedback": 1, "VK_EXT_depth_clip_enable": 1 },
            "features": {
                "VkPhysicalDeviceFeatures": features(Value::from),
                "VkPhysicalDeviceTransformFeedbackFeaturesEXT":
                    { "transformFeedback": true, "geometryStreams": false },
            },
            "properties": {
                "VkPhysicalDeviceProperties": {
                    "apiVersion": vk::API_VERSION_1_1, "vendorID": 5045, "deviceID": u32::MAX - 1,
                    "limits": limits(json!({
                        "sparseAddressSpaceSize": 1_u64 << 32, "minTexelGatherOffset": -8,
                        "maxDrawIndirectCount": u32::MAX, "pointSizeRange": [0.5, 64],
                        "framebufferColorSampleCounts":
                            ["VK_SAMPLE_COUNT_1_BIT", "VK_SAMPLE_COUNT_4_BIT"],
                    })),
                },
                "VkPhysicalDeviceSubgroupProperties": { "supportedOperations":
                    ["VK_SUBGROUP_FEATURE_BASIC_BIT", "VK_SUBGROUP_FEATURE_VOTE_BIT"] },
                "VkPhysicalDeviceTransformFeedbackPropertiesEXT":
                    { "transformFeedbackDraw": true, "maxTransformFeedbackBufferSize": 1 << 28 },
            },
            "queueFamiliesProperties": [{ "VkQueueFamilyProperties":
                { "queueFlags": ["VK_QUEUE_GRAPHICS_BIT", "VK_QUEUE_COMPUTE_BIT"], "queueCount": 2 } }],
            "formats": {
                "VK_FORMAT_ASTC_4x4_UNORM_BLOCK": { "VkFormatProperties": { "optimalTilingFeatures":
                    ["VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT", "VK_FORMAT_FEATURE_TRANSFER_SRC_BIT_KHR"] } },
                "VK_FORMAT_R8G8B8A8_USCALED": { "VkFormatProperties3":
                    { "bufferFeatures": ["VK_FORMAT_FEATURE_2_VERTEX_BUFFER_BIT"] } },
            },
        } },
    })
}

fn read(file: &Value) -> Report {
    parse(file.to_string().as_bytes()).unwrap()
}

#[test]
fn both_formats_give_the_device() {
    let Report { driver, unknown, .. } = read(&gpuinfo());
    assert_eq!(format!("{driver:?}"), format!("{:?}", read(&profile()).driver));

    assert_eq!((driver.name.as_str(), driver.api_version), ("Pebble", vk::API_VERSION_1_1));
    assert_eq!(
        driver.features,
        [Feature::depthClipEnable, Feature::logicOp, Feature::transformFeedback].into()
    );
    assert!(unknown.features.contains(&Feature::multiview));
    assert!(!unknown.features.contains(&Feature::geometryStreams), "the report says no");
    assert!(!unknown.features.contains(&Feature::nullDescriptor), "it lacks the extension");
    let limits = driver.limits;
    assert_eq!((limits.sparse_address_space_size, limits.min_texel_gather_offset), (1 << 32, -8));
    assert_eq!((limits.max_draw_indirect_count, limits.point_size_range), (u32::MAX, [0.5, 64.0]));
    assert_eq!(limits.framebuffer_color_sample_counts.as_raw(), 5);
    let properties =
        ["transformFeedbackDraw", "maxTransformFeedbackBufferSize", "supportedOperations"];
    assert_eq!(
        properties.map(|name| driver.property(Property::named(name).unwrap())),
        [1, 1 << 28, 3]
    );
    assert_eq!(driver.formats.len(), 2);
    assert_eq!(driver.format(vk::Format::R8G8B8A8_USCALED).buffer, Bits::VERTEX_BUFFER);
    let astc = driver.format(vk::Format::ASTC_4X4_UNORM_BLOCK).optimal;
    assert_eq!(astc, Bits::SAMPLED_IMAGE | Bits::TRANSFER_SRC);
    assert_eq!(driver.refused_1d_formats, None);
}

#[test]
fn a_missing_value_is_unknown() {
    let mut file = gpuinfo();
    file["properties"]["limits"]["maxComputeWorkGroupSize"].take();
    file["features"]["logicOp"].take();
    let Report { driver, unknown, .. } = read(&file);
    assert_eq!(unknown.limits, [Limit::maxComputeWorkGroupSize].into());
    assert!(unknown.features.contains(&Feature::logicOp) && !driver.has(Feature::logicOp));
    assert!(unknown.properties.contains(&Property::maxTransformFeedbackStreams));
    assert!(!unknown.properties.contains(&Property::transformFeedbackDraw));
}

#[test]
fn both_formats_give_the_ids_and_the_queue_families() {
    for Report { ids, queue_families, .. } in [read(&gpuinfo()), read(&profile())] {
        assert_eq!(
            ids,
            Ids { vendor: Some(5045), device: Some(u32::MAX - 1), driver_version: None }
        );
        let flags = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        assert_eq!(queue_families, [QueueFamily { flags, count: 2 }]);
    }
}

#[test]
fn a_file_reads_as_its_bytes_do() {
    // scripts/fuzz.sh takes these files as its seeds.
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("reports");
    std::fs::create_dir_all(&folder).unwrap();
    for (name, file) in [("gpuinfo.json", gpuinfo()), ("profile.json", profile())] {
        std::fs::write(folder.join(name), file.to_string()).unwrap();
        let report = vkmend_report::read(&folder.join(name)).unwrap();
        assert_eq!(format!("{report:?}"), format!("{:?}", read(&file)));
    }
    let endless = vkmend_report::read("/dev/zero".as_ref());
    assert!(matches!(endless, Err(vkmend_report::Error::TooLarge)));
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    for file in [gpuinfo(), profile()] {
        let windows = format!("\u{feff}\n{file:#}\n\n").replace('\n', "\r\n");
        let utf_16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [windows.into_bytes(), utf_16] {
            assert_eq!(format!("{:?}", parse(&bytes).unwrap()), format!("{:?}", read(&file)));
        }
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let with = |mut file: Value, pointer: &str, value: Value| {
        *file.pointer_mut(pointer).unwrap() = value;
        file.to_string()
    };
    let viewports = |value| with(gpuinfo(), "/properties/limits/maxViewports", value);
    for (file, cause) in [
        (" \n".into(), "the file is empty"),
        ("```json\n{}\n```".into(), "a Markdown fence"),
        ("// mine\n{}".into(), "a comment"),
        ("<!DOCTYPE html>".into(), "a web page"),
        ("==========\nVULKANINFO\n".into(), "vulkaninfo's text"),
        ("PK\x03\x04\0".into(), "a binary file"),
        (r#"{"layer": {}}"#.into(), "describes no Vulkan device"),
        (r#"{"VkPhysicalDeviceProperties": {}}"#.into(), "DevSim"),
        (gpuinfo().to_string()[..99].into(), "EOF while parsing"),
        (r#"{"a":"#.repeat(1000), "recursion limit"),
        (" ".repeat(MAX_BYTES + 1), "limit of 8 MiB"),
        (with(gpuinfo(), "/properties/limits", json!({})), "it has no limits"),
        (viewports("a\u{85}b".into()), r#"maxViewports is "a?b", not a whole number"#),
        (viewports((1_u64 << 32).into()), "is 4294967296, not within its type's range"),
        (with(gpuinfo(), "/properties/apiVersion", 1.into()), "not a packed version"),
        (with(gpuinfo(), "/features/logicOp", 2.into()), "logicOp is 2, not true or false"),
        (with(gpuinfo(), "/features", json!({})), "it has no features"),
        (with(gpuinfo(), "/formats", json!([])), "it has no formats"),
        (with(gpuinfo(), "/formats/1", json!([39])), "formats[1] is [39], not a list of"),
        (with(profile(), "/profiles", json!({ "A": {}, "B": {} })), "exactly one profile"),
        (with(profile(), "/profiles/VP_PEBBLE/capabilities/0", json!(["a"])), "alternatives"),
        (with(profile(), "/capabilities/device/properties", json!({})), "no VkPhysicalDeviceProp"),
    ] {
        let message = parse(file.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause), "no {cause:?} in {message:?}");
    }
}
