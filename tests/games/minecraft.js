// Reads exports with PrismarineJS's and EngineHub's libraries. `.ci/minecraft` runs this.

const assert = require('assert')
const { execFileSync, spawnSync } = require('child_process')
const fs = require('fs')
const os = require('os')
const path = require('path')
const zlib = require('zlib')
const { decode } = require('@enginehub/nbt-ts')
const { loadSchematic } = require('@enginehub/schematicjs')
const nbt = require('prismarine-nbt')
const provider = require('prismarine-provider-anvil')
const { Schematic } = require('prismarine-schematic')
const { Vec3 } = require('vec3')

const worlds = process.env.CHUNKVAULT_WORLDS
const expected = JSON.parse(fs.readFileSync(path.join(worlds, 'expected.json'))).anvil
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'readers-'))
const run = (...words) =>
  JSON.parse(execFileSync(process.argv[2], [...words, '--json'], { cwd: scratch, maxBuffer: 1 << 28, stdio: 'pipe' }))

function versionOf (world) {
  const version = world.match(/\d+\.\d+(\.\d+)?/)[0]
  return { '1.8.9': '1.8.8', 1.15: '1.15.2', 1.16: '1.16.1' }[version] ?? version
}

// Each chunk's NBT by its x and z. The library writes to what it opens, so it gets only copies.
async function readFolder (version, folder) {
  const chunks = new Map()
  if (!fs.existsSync(folder)) return chunks
  const anvil = new (provider.Anvil(version))(folder)
  for (const name of fs.readdirSync(folder)) {
    const [x, z] = name.split('.').slice(1, 3).map(region => 32 * region)
    for (let slot = 0; slot < 1024; slot++) {
      const at = [x + slot % 32, z + (slot >> 5)]
      const tag = await anvil.loadRaw(...at)
      if (tag) chunks.set(at.join(), tag)
    }
  }
  await anvil.close()
  return chunks
}

// The library stumbles over the sections of light alone that the game writes from 1.18 on, and over
// the fields that the Pumpkin server leaves out.
function toColumn (version, tag) {
  const sections = tag.value.sections?.value
  if (sections) sections.value = sections.value.filter(section => section.block_states)
  const usual = { LastUpdate: nbt.long([0, 0]), InhabitedTime: nbt.long([0, 0]), block_entities: nbt.list(nbt.comp([])) }
  if (sections) tag.value = { ...usual, ...tag.value }
  return provider.chunk(version).nbtChunkToPrismarineChunk(tag)
}

function blockAt (version, chunks, [x, y, z]) {
  const column = toColumn(version, chunks.get([x >> 4, z >> 4].join()))
  const at = new Vec3(x & 15, y, z & 15)
  const block = column.getBlock(at)
  return version === '1.8.8' ? `${block.type}:${block.metadata}` : `minecraft:${block.name}`
}

async function checkWorld (world, { chunks, probes }) {
  const version = versionOf(world)
  const [source, store, out, edited] = ['in', 'vault', 'out', 'edited'].map(end => path.join(scratch, `${world}.${end}`))
  fs.cpSync(path.join(worlds, 'anvil', world), source, { recursive: true })
  run('import', store, source)
  run('export', store, '--format', 'anvil', '-o', out)
  const exported = await readFolder(version, path.join(out, 'region'))
  assert.strictEqual(exported.size, chunks)
  // It reads no LZ4, so there is only the export to read.
  for (const part of world.includes('lz4') ? [] : ['region', 'entities']) {
    const [ours, theirs] = await Promise.all([out, source].map(one => readFolder(version, path.join(one, part))))
    assert.deepStrictEqual([...ours.keys()].sort(), [...theirs.keys()].sort())
    theirs.forEach((tag, at) => assert.deepStrictEqual(ours.get(at).value, tag.value))
  }
  if (probes.length === 0) return
  for (const { pos, state } of probes) {
    assert.strictEqual(blockAt(version, exported, pos), state.split('[')[0])
  }

  // A pillar from one probe up into the sky, of another probe's block.
  const [x, y, z] = probes[0].pos
  const { state } = probes.find(probe => probe.state !== probes[0].state)
  run('fill', store, '--voxels', `${x},${y},${z}:${x},200,${z}`, '--type', state, '--ungenerated', '--apply')
  // In some of the worlds the game had not finished that column, of which the export warns.
  const { status, stdout } = spawnSync(process.argv[2], ['export', store, '--format', 'anvil', '-o', edited, '--json'])
  assert.ok(status === 0 || JSON.parse(stdout).warnings.every(warning => warning.includes('not finished')))
  const after = await readFolder(version, path.join(edited, 'region'))
  for (const height of [y, 130, 200]) {
    assert.strictEqual(blockAt(version, after, [x, height, z]), state.split('[')[0])
  }
  for (const at of [[x ^ 1, y, z], [x, 201, z], [x, y, z ^ 1]]) {
    assert.strictEqual(blockAt(version, after, at), blockAt(version, exported, at))
  }
}

// A box around a chest, against what the region reader finds there.
async function checkSchematics () {
  const [world, version] = ['chunker-1.20.5-built', '1.20.5']
  const store = `${world}.vault`
  const chunks = await readFolder(version, path.join(scratch, `${world}.edited`, 'region'))
  const [chest] = run('find', store, '--type', 'minecraft:chest', '--limit', '1').voxels
  const low = chest.at.map((axis, index) => index === 1 ? -64 : Math.max(axis - 20, 0))
  const size = [45, chest.at[1] + 70, 37]
  const box = `${low}:${low.map((axis, index) => axis + size[index] - 1)}`
  const columns = new Map()
  const wanted = ({ x, y, z }) => {
    const key = [(low[0] + x) >> 4, (low[2] + z) >> 4].join()
    if (!columns.has(key)) columns.set(key, toColumn(version, chunks.get(key)))
    return columns.get(key).getBlock(new Vec3((low[0] + x) & 15, low[1] + y, (low[2] + z) & 15))
  }
  const asText = properties => Object.entries(properties).map(pair => pair.join('=')).sort()

  for (const format of ['2', '3']) {
    run('export', store, '--voxels', box, '--schem-version', format, '-o', `${format}.schem`)
    const file = fs.readFileSync(path.join(scratch, `${format}.schem`))
    const schematic = loadSchematic(decode(zlib.gunzipSync(file), { useMaps: true }).value)
    assert.deepStrictEqual([schematic.width, schematic.height, schematic.length], size)
    for (const at of schematic) {
      const [ours, theirs] = [schematic.getBlock(at), wanted(at)]
      assert.deepStrictEqual([ours.type, asText(ours.properties)], [theirs.name, asText(theirs.getProperties())])
    }
    const root = nbt.simplify((await nbt.parse(file)).parsed)
    const found = (root.Schematic?.Blocks ?? root).BlockEntities
    const isInBox = ({ x, y, z }) => [x, y, z].every((axis, index) => axis >= low[index] && axis < low[index] + size[index])
    const inWorld = [...chunks.values()].flatMap(tag => nbt.simplify(tag).block_entities).filter(isInBox)
    assert(found.length > 0 && found.length === inWorld.length)
    for (const { x, y, z, id, ...data } of inWorld) {
      const { Pos, Id, ...rest } = found.find(one => one.Pos.join() === [x - low[0], y - low[1], z - low[2]].join())
      assert.deepStrictEqual([Id, rest.Data ?? rest], [id, data])
    }
  }

  // And the other way: a schematic that the library wrote.
  const rewritten = await Schematic.read(fs.readFileSync(path.join(scratch, '2.schem')), version)
  fs.writeFileSync(path.join(scratch, 'theirs.schem'), await rewritten.write())
  run('import', 'pasted.vault', 'theirs.schem', '--at', low.join())
  const solid = name => Object.entries(run('count', name, '--voxels', box).counts).filter(([type]) => type !== 'minecraft:air')
  assert.deepStrictEqual(solid('pasted.vault'), solid(store))
}

async function main () {
  for (const [world, figures] of Object.entries(expected)) {
    await checkWorld(world, figures)
    console.log(`${world}: the reader agrees`)
  }
  await checkSchematics()
  console.log('schematics: the readers agree')
}

main().finally(() => fs.rmSync(scratch, { recursive: true }))
