// SPDX-License-Identifier: MIT
// What x402 needs on the local Base, besides USDC. Run `npm run contracts` after a change.
pragma solidity ^0.8.28;

interface Token {
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
    function permit(address, address, uint256, uint256, uint8, bytes32, bytes32) external;
}

struct Permitted { address token; uint256 amount; }
struct Permit { Permitted permitted; uint256 nonce; uint256 deadline; }
struct Transfer { address to; uint256 amount; }

/// The part of Permit2's interface that moves tokens on one signature, for wallets that are plain keys.
contract Permit2 {
    error InvalidAmount(uint256 maxAmount);
    error InvalidNonce();
    error InvalidSignatureLength();
    error InvalidSigner();
    error SignatureExpired(uint256 signatureDeadline);
    event UnorderedNonceInvalidation(address indexed owner, uint256 word, uint256 mask);

    mapping(address => mapping(uint256 => uint256)) public nonceBitmap;

    function DOMAIN_SEPARATOR() public view returns (bytes32) {
        bytes32 kind = keccak256("EIP712Domain(string name,uint256 chainId,address verifyingContract)");
        return keccak256(abi.encode(kind, keccak256("Permit2"), block.chainid, address(this)));
    }

    function invalidateUnorderedNonces(uint256 word, uint256 mask) external {
        nonceBitmap[msg.sender][word] |= mask;
        emit UnorderedNonceInvalidation(msg.sender, word, mask);
    }

    function permitWitnessTransferFrom(
        Permit memory permit, Transfer memory transfer, address owner,
        bytes32 witness, string memory witnessType, bytes memory signature
    ) external {
        require(block.timestamp <= permit.deadline, SignatureExpired(permit.deadline));
        require(transfer.amount <= permit.permitted.amount, InvalidAmount(permit.permitted.amount));
        uint256 bit = 1 << (permit.nonce & 255);
        require(nonceBitmap[owner][permit.nonce >> 8] & bit == 0, InvalidNonce());
        nonceBitmap[owner][permit.nonce >> 8] |= bit;

        bytes32 kind = keccak256(abi.encodePacked(
            "PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,",
            witnessType
        ));
        bytes32 permitted = keccak256(abi.encode(keccak256("TokenPermissions(address token,uint256 amount)"), permit.permitted));
        bytes32 message = keccak256(abi.encode(kind, permitted, msg.sender, permit.nonce, permit.deadline, witness));
        require(owner != address(0) && signerOf(message, signature) == owner, InvalidSigner());

        try Token(permit.permitted.token).transferFrom(owner, transfer.to, transfer.amount) {}
        catch { revert("TRANSFER_FROM_FAILED"); }
    }

    function signerOf(bytes32 message, bytes memory signature) private view returns (address) {
        require(signature.length == 65, InvalidSignatureLength());
        (bytes32 r, bytes32 s) = abi.decode(signature, (bytes32, bytes32));
        return ecrecover(keccak256(abi.encodePacked("\x19\x01", DOMAIN_SEPARATOR(), message)), uint8(signature[64]), r, s);
    }
}

/// Lets the facilitator that a buyer named take up to the permitted amount, for the payee that the buyer named.
contract UptoProxy {
    struct Witness { address to; address facilitator; uint256 validAfter; }
    struct Approval { uint256 value; uint256 deadline; bytes32 r; bytes32 s; uint8 v; }

    error AmountExceedsPermitted();
    error InvalidAmount();
    error PaymentTooEarly();
    error Permit2612AmountMismatch();
    error UnauthorizedFacilitator();
    event Settled();
    event SettledWithPermit();

    Permit2 public constant PERMIT2 = Permit2(0x000000000022D473030F116dDEE9F6B43aC78BA3);
    string constant WITNESS = "Witness(address to,address facilitator,uint256 validAfter)";

    function settle(Permit memory permit, uint256 amount, address owner, Witness memory witness, bytes memory signature) external {
        take(permit, amount, owner, witness, signature);
        emit Settled();
    }

    function settleWithPermit(
        Approval memory approval, Permit memory permit, uint256 amount, address owner, Witness memory witness, bytes memory signature
    ) external {
        require(approval.value == permit.permitted.amount, Permit2612AmountMismatch());
        // Anyone may have submitted the approval already, so its failure is not the payment's.
        try Token(permit.permitted.token).permit(
            owner, address(PERMIT2), approval.value, approval.deadline, approval.v, approval.r, approval.s
        ) {} catch {}
        take(permit, amount, owner, witness, signature);
        emit SettledWithPermit();
    }

    function take(Permit memory permit, uint256 amount, address owner, Witness memory witness, bytes memory signature) private {
        require(amount <= permit.permitted.amount, AmountExceedsPermitted());
        require(msg.sender == witness.facilitator, UnauthorizedFacilitator());
        require(amount > 0, InvalidAmount());
        require(block.timestamp >= witness.validAfter, PaymentTooEarly());
        PERMIT2.permitWitnessTransferFrom(
            permit, Transfer(witness.to, amount), owner, keccak256(abi.encode(keccak256(bytes(WITNESS)), witness)),
            string.concat("Witness witness)TokenPermissions(address token,uint256 amount)", WITNESS), signature
        );
    }
}

/// The two calls of Multicall3 that x402's facilitators and viem make.
contract Multicall {
    struct Call { address target; bytes data; }
    struct Call3 { address target; bool mayFail; bytes data; }
    struct Result { bool success; bytes data; }

    function tryAggregate(bool mustSucceed, Call[] memory calls) external returns (Result[] memory results) {
        results = new Result[](calls.length);
        for (uint256 i; i < calls.length; i++) results[i] = run(calls[i].target, calls[i].data, !mustSucceed);
    }

    function aggregate3(Call3[] memory calls) external returns (Result[] memory results) {
        results = new Result[](calls.length);
        for (uint256 i; i < calls.length; i++) results[i] = run(calls[i].target, calls[i].data, calls[i].mayFail);
    }

    function run(address target, bytes memory data, bool mayFail) private returns (Result memory result) {
        (result.success, result.data) = target.call(data);
        require(result.success || mayFail, "Multicall3: call failed");
    }
}
