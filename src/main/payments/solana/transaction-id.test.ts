import { hash } from 'node:crypto';
import { ed25519, ED25519_TORSION_SUBGROUP } from '@noble/curves/ed25519';
import { bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils';
import { expect, test } from 'vitest';
import { isIdOf, mayBeIdOf } from './transaction-id.ts';

const { BASE, Fn } = ed25519.Point;
const SECRET = 12_345n;
const TORSION = ED25519_TORSION_SUBGROUP.map((hex) => ed25519.Point.fromHex(hex));

const messageOf = (feePayer, text: string, version = [0x80]) =>
  Buffer.concat([Buffer.of(...version, 2, 1, 4, 8), feePayer.toBytes(), Buffer.from(text)]);

function sign(message: Buffer, key, secret: bigint, twist = ed25519.Point.ZERO) {
  const commitment = BASE.multiply(7n).add(twist).toBytes();
  const digest = hash('sha512', Buffer.concat([commitment, key.toBytes(), message]), 'buffer');
  return Buffer.concat([commitment, numberToBytesLE(Fn.create(7n + bytesToNumberLE(digest) * secret), 32)]);
}

const judged = (signature: Buffer, message: Buffer) => [
  isIdOf(signature, message),
  mayBeIdOf(signature, message),
];

test.for([[[0x80]], [[]]])("an id is of its fee payer's message, and of no other", ([version]) => {
  const key = BASE.multiply(SECRET);
  const signature = sign(messageOf(key, 'ours', version), key, SECRET);
  expect(isIdOf(signature, messageOf(key, 'ours', version))).toBe(true);
  expect(judged(signature, messageOf(key, 'another', version))).toEqual([false, false]);
});

test('with a fee payer of small order an id proves nothing, either way', () => {
  for (const key of TORSION) {
    const signature = sign(messageOf(key, 'another'), key, 0n);
    for (let n = 0; n < 8; n++) expect(judged(signature, messageOf(key, `ours ${n}`))).toEqual([false, true]);
  }
});

test('a signature that only laxer rules take does not rule its message out', () => {
  const key = BASE.multiply(SECRET);
  const message = messageOf(key, 'ours');
  for (const twist of TORSION.filter((point) => !point.is0())) {
    const signature = sign(message, key, SECRET, twist);
    expect(judged(signature, message)).toEqual([false, true]);
    expect(judged(signature, messageOf(key, 'another'))).toEqual([false, false]);
  }
});
